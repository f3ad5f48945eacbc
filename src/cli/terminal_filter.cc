#include "cli/terminal_filter.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace stockade {
namespace {

// How many of the last bytes may mean something else once more have come.
size_t UndecidedTail(std::string_view bytes) {
  if (bytes.ends_with('\r')) return 1;
  for (size_t size = 1; size <= std::min<size_t>(3, bytes.size()); ++size) {
    const std::string_view tail = bytes.substr(bytes.size() - size);
    const auto first = static_cast<unsigned char>(tail.front());
    if (first < 0x80) break;
    if (first >= 0xC0) return Utf8CharacterSize(tail) == 0 ? size : 0;
  }
  return 0;
}

}  // namespace

std::string EscapeLines(std::string_view text) {
  std::string escaped;
  for (size_t end = 0; (end = text.find_first_of("\n\t")) != std::string_view::npos;) {
    std::string_view before = text.substr(0, end);
    if (text[end] == '\n' && before.ends_with('\r')) before.remove_suffix(1);
    escaped += EscapeForTerminal(before);
    escaped += text[end];
    text.remove_prefix(end + 1);
  }
  return escaped + EscapeForTerminal(text);
}

std::string EscapeJson(std::string_view json) {
  std::string escaped;
  while (!json.empty()) {
    const std::string_view character = json.substr(0, std::max<size_t>(Utf8CharacterSize(json), 1));
    // In JSON a raw tab stands only between tokens, and all else that is spelt out within strings.
    const std::string spelt = character == "\t" ? " " : EscapeForTerminal(character);
    escaped += spelt.starts_with("\\x") ? Concat("\\u00", spelt.substr(2)) : spelt;
    json.remove_prefix(character.size());
  }
  return escaped;
}

std::string TerminalFilter::Add(std::string_view bytes) {
  held_ += bytes;
  const size_t decided = held_.size() - UndecidedTail(held_);
  std::string escaped = EscapeLines(std::string_view(held_).substr(0, decided));
  held_.erase(0, decided);
  return escaped;
}

std::string TerminalFilter::Finish() { return EscapeLines(std::exchange(held_, {})); }

}  // namespace stockade
