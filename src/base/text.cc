#include "base/text.h"

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstring>

namespace stockade {
namespace {

bool DrivesTerminal(uint32_t point) {
  return point < 0x20 || (point >= 0x7F && point <= 0x9F) || point == 0x061C || point == 0x200E ||
         point == 0x200F || (point >= 0x2028 && point <= 0x202E) ||
         (point >= 0x2066 && point <= 0x2069);
}

std::string Spell(uint32_t point) {
  if (point == '\n') return "\\n";
  if (point == '\t') return "\\t";
  std::array<char, 16> text{};
  (void)std::snprintf(text.data(), text.size(), point <= 0xFF ? "\\x%02x" : "\\u%04x", point);
  return text.data();
}

}  // namespace

std::string ToLower(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

size_t Utf8CharacterSize(std::string_view text) {
  if (text.empty()) return 0;
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const size_t size = 2U + (lead >= 0xE0 ? 1U : 0U) + (lead >= 0xF0 ? 1U : 0U);
  if (text.size() < size) return 0;
  for (const char byte : text.substr(1, size - 1)) {
    if ((static_cast<uint8_t>(byte) & 0xC0U) != 0x80) return 0;
  }
  const uint32_t point = CodePoint(text.substr(0, size));
  const bool overlong = (size == 3 && point < 0x800) || (size == 4 && point < 0x10000);
  const bool surrogate = point >= 0xD800 && point <= 0xDFFF;
  return overlong || surrogate || point > 0x10FFFF ? 0 : size;
}

bool IsUtf8(std::string_view text) {
  while (!text.empty()) {
    const size_t size = Utf8CharacterSize(text);
    if (size == 0) return false;
    text.remove_prefix(size);
  }
  return true;
}

std::string RepairUtf8(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const size_t size = Utf8CharacterSize(bytes);
    text += size == 0 ? "\uFFFD" : bytes.substr(0, size);
    bytes.remove_prefix(size == 0 ? 1 : size);
  }
  return text;
}

std::string Abbreviate(std::string_view text, size_t size) {
  if (text.size() <= size) return std::string(text);
  while (size > 0 && (static_cast<uint8_t>(text[size]) & 0xC0U) == 0x80) --size;
  return Concat(text.substr(0, size), "…");
}

void KeepEnd(std::string& bytes, size_t size) {
  if (bytes.size() > size) bytes.erase(0, bytes.size() - size);
}

std::string EscapeForTerminal(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const size_t size = Utf8CharacterSize(text);
    const std::string_view character = text.substr(0, size == 0 ? 1 : size);
    const uint32_t point = CodePoint(character);
    if (size == 0 || DrivesTerminal(point)) {
      safe += Spell(point);
    } else {
      safe += character;
    }
    text.remove_prefix(character.size());
  }
  return safe;
}

uint32_t CodePoint(std::string_view character) {
  if (character.size() == 1) return static_cast<uint8_t>(character[0]);
  uint32_t point = static_cast<uint8_t>(character[0]) & (0x7FU >> character.size());
  for (const char byte : character.substr(1)) {
    point = (point << 6U) | (static_cast<uint8_t>(byte) & 0x3FU);
  }
  return point;
}

std::string Quoted(std::string_view text) {
  return Concat('"', EscapeForTerminal(Abbreviate(text, 200)), '"');
}

Names Split(std::string_view text, char separator) {
  Names pieces;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::vector<std::string> PartsOf(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const size_t end = std::min(text.find(separator), text.size());
    if (end > 0) parts.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

bool Contains(std::string_view text, std::string_view part) {
  if (part.empty() || text.empty()) return part.empty();
  return memmem(text.data(), text.size(), part.data(), part.size()) != nullptr;
}

std::string Hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string digits;
  digits.reserve(2 * bytes.size());
  for (const unsigned char byte : bytes) digits += {kDigits[byte / 16], kDigits[byte % 16]};
  return digits;
}

bool IsWithin(std::string_view path, std::string_view folder) {
  return folder == "/" ||
         (path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/'));
}

}  // namespace stockade
