// Small operations on text, and the rules that keep foreign text from being anything but text.
#ifndef STOCKADE_BASE_TEXT_H_
#define STOCKADE_BASE_TEXT_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>

namespace stockade {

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

// Replaces each byte that is not part of a well-formed character with U+FFFD.
std::string RepairUtf8(std::string_view bytes);

// Cuts `text` between characters to at most `size` bytes, and adds "…" if it was longer.
std::string Abbreviate(std::string_view text, size_t size);

// Drops all but the last `size` bytes, even from within a character.
void KeepEnd(std::string& bytes, size_t size);

// Spells out whatever could drive a terminal or fake a line: control characters (newlines too),
// direction overrides and bytes that are not UTF-8.
std::string EscapeForTerminal(std::string_view text);

}  // namespace stockade

#endif  // STOCKADE_BASE_TEXT_H_
