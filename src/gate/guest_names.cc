#include "gate/guest_names.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "policy/spelling.h"

namespace stockade {
namespace {

constexpr size_t kMaxNameSize = 256;

// Each word stands between spaces.
constexpr std::string_view kPythonKeywords =
    " False None True and as assert async await break class continue def del elif else except"
    " finally for from global if import in is lambda nonlocal not or pass raise return try while"
    " with yield ";
constexpr std::string_view kJavaScriptKeywords =
    " await break case catch class const continue debugger default delete do else enum export"
    " extends false finally for function if implements import in instanceof interface let new null"
    " package private protected public return static super switch this throw true try typeof var"
    " void while with yield undefined NaN Infinity ";
constexpr std::string_view kOwnNames =
    " Denied ToolError listTools getToolInfo list_tools get_tool_info ";

bool IsAmong(std::string_view words, std::string_view word) {
  return words.find(Concat(' ', word, ' ')) != std::string_view::npos;
}

bool IsDigit(char letter) { return letter >= '0' && letter <= '9'; }

Failure Invalid(std::string message) { return {ErrorCode::kPolicy, std::move(message)}; }

Status CheckCollisions(const Names& tools, GuestSyntax syntax) {
  // With a dot at the end of each, a name sorts just before those nested in it.
  std::multimap<std::string, std::string_view> taken;
  for (const std::string_view tool : tools) {
    const std::string name = GuestName(tool, syntax);
    if (const std::string_view first = Split(name, '.')[0]; IsAmong(kOwnNames, first)) {
      return Invalid(Concat("the tool ", Quoted(tool), " collides with the sandbox's own ", first,
                            "; give it another name"));
    }
    taken.emplace(Concat(name, '.'), tool);
  }
  const auto outer = std::ranges::adjacent_find(taken, [](const auto& left, const auto& right) {
    return right.first.starts_with(left.first);
  });
  if (outer == taken.end()) return {};
  return Invalid(Concat("the tools ", Quoted(outer->second), " and ",
                        Quoted(std::next(outer)->second),
                        " collide: in the sandbox, both need the name ",
                        GuestName(outer->second, syntax), "; give one of them another name"));
}

}  // namespace

std::string GuestIdentifier(std::string_view name, GuestSyntax syntax) {
  std::string identifier = name.empty() || IsDigit(name[0]) ? "_" : "";
  while (!name.empty()) {
    const std::string_view character = name.substr(0, std::max<size_t>(Utf8CharacterSize(name), 1));
    const bool kept =
        IsWordCharacter(character) || (character == "$" && syntax == GuestSyntax::kJavaScript);
    identifier += kept ? character : "_";
    name.remove_prefix(character.size());
  }
  const auto keywords = syntax == GuestSyntax::kPython ? kPythonKeywords : kJavaScriptKeywords;
  if (IsAmong(keywords, identifier)) identifier += '_';
  return identifier;
}

std::string GuestName(std::string_view tool, GuestSyntax syntax) {
  std::vector<std::string> parts;
  for (const std::string_view part : Split(tool, '.'))
    parts.push_back(GuestIdentifier(part, syntax));
  return Join(parts, ".");
}

Status CheckToolNames(const Names& tools) {
  for (const std::string_view tool : tools) {
    if (tool.size() > kMaxNameSize || EscapeForTerminal(tool) != tool ||
        std::ranges::count(Split(tool, '.'), "") > 0) {
      return Invalid(Concat(Quoted(tool), " cannot name a tool: a name has 1 to ", kMaxNameSize,
                            " bytes, no control characters, and text on each side of a dot"));
    }
  }
  STOCKADE_CHECK(CheckCollisions(tools, GuestSyntax::kPython));
  return CheckCollisions(tools, GuestSyntax::kJavaScript);
}

}  // namespace stockade
