#include "cli/top_keys.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

namespace stockade::top {
namespace {

constexpr char kEscape = '\x1b';
constexpr size_t kMaxSequence = 32;

using Binding = std::pair<std::string_view, Key>;
constexpr auto kBindings = std::to_array<Binding>({
    {"\x1b[A", Key::kUp},
    {"\x1b[B", Key::kDown},
    {"\x1b[5~", Key::kPageUp},
    {"\x1b[H", Key::kHome},
    {"\x1b[1~", Key::kHome},
    {"\x1b[6~", Key::kPageDown},
    {"\x1b[F", Key::kEnd},
    {"\x1b[4~", Key::kEnd},
    {"k", Key::kKill},
    {"y", Key::kYes},
    {"Y", Key::kYes},
    {"q", Key::kQuit},
    {"\x03", Key::kQuit},
    {"\x1a", Key::kSuspend},
});

Key KeyOf(std::string_view bytes) {
  const auto* found = std::ranges::find(kBindings, bytes, &Binding::first);
  return found == kBindings.end() ? Key::kOther : found->second;
}

}  // namespace

std::optional<Key> KeyReader::Add(char byte) {
  if (sequence_.size() == 1 && (byte == '[' || byte == 'O')) {
    sequence_ += '[';  // Which of the two comes depends on a mode.
    return std::nullopt;
  }
  if (sequence_.size() > 1 && sequence_.size() < kMaxSequence && byte >= ' ') {
    sequence_ += byte;
    if (byte < '@') return std::nullopt;
    return KeyOf(std::exchange(sequence_, {}));
  }
  sequence_.assign(byte == kEscape ? 1 : 0, kEscape);
  return KeyOf({&byte, 1});
}

}  // namespace stockade::top
