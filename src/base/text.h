// Small operations on text, and the rules that keep foreign text from being anything but text.
#ifndef STOCKADE_BASE_TEXT_H_
#define STOCKADE_BASE_TEXT_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace stockade {

using Names = std::vector<std::string_view>;

// Joins strings, characters and integers.
template <typename... Parts>
std::string Concat(const Parts&... parts) {
  std::string text;
  const auto append = [&text]<typename Part>(const Part& part) {
    if constexpr (std::is_integral_v<Part> && !std::is_same_v<Part, char>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

std::string ToLower(std::string_view text);  // ASCII letters only.
std::string_view Trim(std::string_view text);

// The size of the well-formed UTF-8 character at the start of `text`, or 0 if there is none.
size_t Utf8CharacterSize(std::string_view text);
bool IsUtf8(std::string_view text);
// Of one well-formed character.
uint32_t CodePoint(std::string_view character);

// Replaces each byte that is not part of a well-formed character with U+FFFD.
std::string RepairUtf8(std::string_view bytes);

// Cuts `text` between characters to at most `size` bytes, and adds "…" if it was longer.
std::string Abbreviate(std::string_view text, size_t size);

// Drops all but the last `size` bytes, even from within a character.
void KeepEnd(std::string& bytes, size_t size);

// Spells out whatever could drive a terminal or fake a line: control characters (newlines too),
// direction overrides and bytes that are not UTF-8.
std::string EscapeForTerminal(std::string_view text);

// In double quotes, shortened, and safe for a terminal.
std::string Quoted(std::string_view text);

// "a, b, c", or what `separator` makes of it.
template <typename Texts>
std::string Join(const Texts& texts, std::string_view separator = ", ") {
  std::string joined;
  std::string_view before;
  for (const auto& text : texts) {
    joined += before;
    joined += text;
    before = separator;
  }
  return joined;
}

// Always gives at least one piece.
Names Split(std::string_view text, char separator);

// The same without the empty ones.
std::vector<std::string> PartsOf(std::string_view text, char separator);

// In linear time, whatever the two hold.
bool Contains(std::string_view text, std::string_view part);

// Two lower-case digits for each byte.
std::string Hex(std::string_view bytes);

// Whether a normalised, absolute `path` is `folder` or lies beneath it.
bool IsWithin(std::string_view path, std::string_view folder);

}  // namespace stockade

#endif  // STOCKADE_BASE_TEXT_H_
