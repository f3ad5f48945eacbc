#include "base/json.h"

#include <array>
#include <charconv>
#include <cmath>

#include "base/text.h"

namespace stockade {
namespace {

bool IsPlain(char letter) {
  return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
}

// Every control character is escaped, so that JSON is also safe to print on a terminal.
void DumpString(std::string_view text, std::string& out) {
  constexpr std::string_view kHex = "0123456789abcdef";
  out += '"';
  while (!text.empty()) {
    size_t size = 0;
    while (size < text.size() && IsPlain(text[size])) ++size;
    out += text.substr(0, size);
    text.remove_prefix(size);
    if (text.empty()) break;

    size = Utf8CharacterSize(text);
    const auto last = static_cast<uint8_t>(text[size == 0 ? 0 : size - 1]);
    if (size == 0) {
      out += "\uFFFD";
    } else if (last == '"' || last == '\\') {
      out += {'\\', text[0]};
    } else if (last == '\n') {
      out += "\\n";
    } else if (size == 1 || (text[0] == '\xC2' && last <= 0x9F)) {
      out += {'\\', 'u', '0', '0', kHex[last >> 4U], kHex[last & 15U]};
    } else {
      out += text.substr(0, size);
    }
    text.remove_prefix(size == 0 ? 1 : size);
  }
  out += '"';
}

void DumpReal(double number, std::string& out) {
  std::array<char, 32> buffer{};
  const std::string_view text(buffer.data(),
                              std::to_chars(buffer.begin(), buffer.end(), number).ptr);
  out += text;
  if (text.find_first_of(".e") == std::string_view::npos) out += ".0";
}

}  // namespace

Json::Json() = default;
Json::Json(std::nullptr_t) {}
Json::Json(double number) : value_(number) {}
Json::Json(const char* text) : value_(std::string(text)) {}
Json::Json(std::string_view text) : value_(std::string(text)) {}
Json::Json(std::string text) : value_(std::move(text)) {}
Json::Json(Array items) : value_(std::move(items)) {}
Json::Json(Object members) : value_(std::move(members)) {}
Json::Json(Raw raw) : value_(std::move(raw)) {}
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

bool Json::operator==(const Json& other) const { return value_ == other.value_; }

const Json* Json::Find(std::string_view key) const {
  if (object() == nullptr) return nullptr;
  for (const auto& [name, value] : *object()) {
    if (name == key) return &value;
  }
  return nullptr;
}

Json* Json::Find(std::string_view key) { return const_cast<Json*>(std::as_const(*this).Find(key)); }

const Json& Json::operator[](std::string_view key) const {
  static const Json kNull;
  const Json* member = Find(key);
  return member != nullptr ? *member : kNull;
}

void Json::Set(std::string_view key, Json value) {
  if (object() == nullptr) value_ = Object();
  if (Json* member = Find(key)) {
    *member = std::move(value);
  } else {
    object()->emplace_back(key, std::move(value));
  }
}

std::string Json::Dump() const {
  std::string out;
  DumpTo(out);
  return out;
}

void Json::DumpTo(std::string& out) const {
  if (const std::string* text = string()) {
    DumpString(*text, out);
  } else if (const int64_t* number = integer()) {
    out += std::to_string(*number);
  } else if (real() != nullptr && std::isfinite(*real())) {
    DumpReal(*real(), out);
  } else if (const bool* truth = boolean()) {
    out += *truth ? "true" : "false";
  } else if (const Raw* raw = std::get_if<Raw>(&value_)) {
    out += raw->text;
  } else if (const Array* items = array()) {
    out += '[';
    for (const Json& item : *items) {
      if (&item != items->data()) out += ',';
      item.DumpTo(out);
    }
    out += ']';
  } else if (const Object* members = object()) {
    out += '{';
    for (const auto& member : *members) {
      if (&member != members->data()) out += ',';
      DumpString(member.first, out);
      out += ':';
      member.second.DumpTo(out);
    }
    out += '}';
  } else {
    out += "null";
  }
}

}  // namespace stockade
