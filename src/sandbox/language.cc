#include "sandbox/language.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/text.h"

namespace stockade {
namespace {

constexpr std::array<std::pair<std::string_view, Language>, 10> kNames = {{
    {"python", Language::kPython},
    {"python3", Language::kPython},
    {"py", Language::kPython},
    {"javascript", Language::kJavaScript},
    {"js", Language::kJavaScript},
    {"node", Language::kJavaScript},
    {"nodejs", Language::kJavaScript},
    {"shell", Language::kShell},
    {"bash", Language::kShell},
    {"sh", Language::kShell},
}};

// Takes one line, with its newline, off the front of `text`.
std::string_view TakeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
  text.remove_prefix(line.size());
  return line;
}

std::string WithoutCarriageReturns(std::string_view code) {
  std::string text;
  text.reserve(code.size());
  for (size_t i = 0; i < code.size(); ++i) {
    if (code.substr(i, 2) != "\r\n") text += code[i] == '\r' ? '\n' : code[i];
  }
  return text;
}

// No program starts with three backticks, so this cannot change a valid one.
std::string WithoutFence(std::string code) {
  std::string_view inner = Trim(code);
  if (!inner.starts_with("```")) return code;
  const std::string_view before = std::string_view(code).substr(0, code.find('`'));
  const std::string_view fence = inner.substr(0, inner.find_first_not_of(inner[0]));
  inner.remove_prefix(fence.size());
  if (inner.ends_with(fence)) {
    inner.remove_suffix(fence.size());
  } else if (const size_t end = inner.rfind(Concat('\n', fence, '\n')); end != std::string::npos) {
    inner = inner.substr(0, end + 1);  // What follows is the model's comment.
  }
  // What follows the opening fence on its line names the language, unless there is no other line.
  if (const size_t end = inner.find('\n'); end != std::string_view::npos) inner.remove_prefix(end);
  return Concat(std::string(static_cast<size_t>(std::ranges::count(before, '\n')), '\n'), inner);
}

// The triple quote that is open after `line`, given the one that was open before it.
std::string_view OpenQuoteAfter(std::string_view line, std::string_view open) {
  for (size_t at = 0; at < line.size(); ++at) {
    const std::string_view three = line.substr(at, 3);
    if (open.empty() ? three != "'''" && three != R"(""")" : three != open) continue;
    open = open.empty() ? three : "";
    at += 2;
  }
  return open;
}

std::string WithoutCommonIndent(std::string code) {
  std::optional<std::string_view> indent;
  bool strings_are_indented = true;
  std::string_view quote;
  for (std::string_view rest = code; !rest.empty() && indent != "";) {
    const std::string_view line = TakeLine(rest);
    const bool in_string = !std::exchange(quote, OpenQuoteAfter(line, quote)).empty();
    const size_t start = line.find_first_not_of(" \t");
    if (start == std::string_view::npos || line[start] == '\n' || line[start] == '#') continue;
    const std::string_view own = line.substr(0, start);
    if (in_string) {
      strings_are_indented = strings_are_indented && own.starts_with(indent.value_or(""));
    } else {
      indent = std::string_view(own.begin(), std::ranges::mismatch(own, indent.value_or(own)).in1);
    }
  }
  if (!indent || indent->empty()) return code;
  std::string text;
  quote = "";
  for (std::string_view rest = code; !rest.empty();) {
    const std::string_view line = TakeLine(rest);
    const bool in_string = !std::exchange(quote, OpenQuoteAfter(line, quote)).empty();
    const bool cut = line.starts_with(*indent) && (strings_are_indented || !in_string);
    text += line.substr(cut ? indent->size() : 0);
  }
  return text;
}

}  // namespace

std::string_view NameOf(Language language) {
  return std::ranges::find(kNames, language, &decltype(kNames)::value_type::second)->first;
}

Result<Language> ParseLanguage(std::string_view name) {
  const std::string lower = ToLower(Trim(name));
  for (const auto& [alias, language] : kNames) {
    if (alias == lower) return language;
  }
  return Failure{ErrorCode::kInvalid, Concat("unknown language \"", Abbreviate(name, 40),
                                             "\": use python, javascript or shell")};
}

std::string UnwrapCode(std::string_view code, Language language) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (code.starts_with(kByteOrderMark)) code.remove_prefix(kByteOrderMark.size());
  std::string text = WithoutFence(WithoutCarriageReturns(code));
  // Elsewhere an indent is harmless, and removing it would change multi-line strings.
  return language == Language::kPython ? WithoutCommonIndent(std::move(text)) : text;
}

}  // namespace stockade
