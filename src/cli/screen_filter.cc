#include "cli/screen_filter.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"

namespace stockade {
namespace {

constexpr char kEscape = '\x1b';
constexpr size_t kMaxSequence = 128;
constexpr std::string_view kReplacement = "\xEF\xBF\xBD";

bool IsOneOf(char byte, std::string_view bytes) { return bytes.find(byte) != std::string::npos; }

// Cursor keys, wrapping, the cursor, the other screen, the mouse, focus, pasting and synchronising.
bool AreHarmlessModes(std::string_view list) {
  constexpr std::array<std::string_view, 16> kModes = {
      "1",    "7",    "12",   "25",   "47",   "1000", "1002", "1003",
      "1004", "1006", "1034", "1047", "1048", "1049", "2004", "2026"};
  for (;;) {
    const size_t end = list.find(';');
    if (std::ranges::count(kModes, list.substr(0, end)) == 0) return false;
    if (end == std::string_view::npos) return true;
    list.remove_prefix(end + 1);
  }
}

// `body` is what lies between "ESC [" and the last byte.
bool IsHarmlessControl(std::string_view body, char last) {
  if (last == 'h' || last == 'l') {
    return body == "4" || (body.starts_with('?') && AreHarmlessModes(body.substr(1)));
  }
  // Line editors wait for these answers, which are numbers: the cursor's place, and the model.
  if (last == 'n') return body == "6";
  if (last == 'c') return body.empty() || body == "0";
  if (last == 'q') return body.size() == 2 && body[1] == ' ';                 // The cursor's shape.
  if (last == 'J' && body.find('3') != std::string_view::npos) return false;  // The history.
  return body.find_first_not_of("0123456789;:") == std::string_view::npos &&
         IsOneOf(last, "@ABCDEFGHIJKLMPSTXZ`abdefmrsu");
}

// `body` is what lies between ESC and the last byte.
bool IsHarmlessEscape(std::string_view body, char last) {
  if (body == "(" || body == ")") return IsOneOf(last, "0B");  // Line drawing, and back.
  return body.empty() && IsOneOf(last, "78=>DEM");
}

}  // namespace

std::string ScreenFilter::Add(std::string_view bytes) {
  std::string shown;
  for (const char byte : bytes) {
    if (byte == kEscape) {  // It ends whatever came before, a string too.
      if (state_ == State::kText && !held_.empty()) shown += kReplacement;
      state_ = State::kEscape;
      held_.clear();
    } else if (state_ == State::kText) {
      AddText(byte, shown);
    } else if (state_ != State::kString) {
      AddToSequence(byte, shown);
    } else if (byte == '\a' || byte == '\n') {
      // A line's end too, so that a stray start in binary output does not hide all that follows.
      state_ = State::kText;
    }
  }
  return shown;
}

void ScreenFilter::AddText(char byte, std::string& shown) {
  const auto value = static_cast<unsigned char>(byte);
  const bool continues = (value & 0xC0U) == 0x80;
  if (!held_.empty() && (!continues || held_.size() == 4)) {
    shown += kReplacement;
    held_.clear();
  }
  if (value < 0x80) {
    if (value >= ' ' || IsOneOf(byte, "\a\b\t\n\v\f\r\x0e\x0f")) shown += byte;
    has_drawn_ = has_drawn_ || byte == '\x0e';
    return;
  }
  held_ += byte;
  if (Utf8CharacterSize(held_) == 0) return;
  // U+0080 to U+009F start sequences too.
  if (held_[0] != '\xC2' || value >= 0xA0) shown += held_;
  held_.clear();
}

void ScreenFilter::AddToSequence(char byte, std::string& shown) {
  if (state_ == State::kEscape && held_.empty() && IsOneOf(byte, "[]PX^_k")) {
    state_ = byte == '[' ? State::kControl : State::kString;
    return;
  }
  const bool control = state_ == State::kControl;
  if (byte >= ' ' && byte < (control ? '@' : '0') && held_.size() < kMaxSequence) {
    held_ += byte;
    return;
  }
  const std::string body = std::exchange(held_, {});
  state_ = State::kText;
  if (!(control ? IsHarmlessControl(body, byte) : IsHarmlessEscape(body, byte))) return;
  shown += Concat(kEscape, control ? "[" : "", body, byte);
  has_drawn_ = true;
  const bool switches =
      body.find("47") != std::string::npos || body.find("49") != std::string::npos;
  if (switches && IsOneOf(byte, "hl")) on_other_screen_ = byte == 'h';
}

std::string ScreenFilter::Finish() const {
  if (!has_drawn_) return "";
  // Resetting the margins moves the cursor, so it is saved meanwhile.
  return Concat(on_other_screen_ ? "\x1b[?1049l" : "",
                "\x1b"
                "7\x1b[r\x1b"
                "8",
                "\x1b[?1;1000;1002;1003;1004;1006;2004;2026l\x1b[?7;25h\x1b[4l\x1b[0 q",
                "\x1b>\x1b(B\x0f\x1b[m");
}

}  // namespace stockade
