#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "base/text.h"
#include "policy/node.h"
#include "policy/toml_library.h"

namespace stockade {
namespace {

// The size of the string that starts `text`. One that is never closed is toml++'s to report.
size_t StringSize(std::string_view text) {
  const char quote = text[0];
  const std::string mark(text.starts_with(std::string(3, quote)) ? 3 : 1, quote);
  size_t at = mark.size();
  while (at < text.size() && !text.substr(at).starts_with(mark)) {
    at += quote == '"' && text[at] == '\\' ? 2 : 1;
  }
  // Up to two quotes just before the closing three belong to the string.
  const size_t end =
      mark.size() == 1 ? at + 1 : std::min(text.find_first_not_of(quote, at), at + 5);
  return std::min(end, text.size());
}

// toml++ limits the nesting of values, but not the parts of a dotted key, and it recurses on both.
Status CheckDottedKeys(std::string_view text, std::string_view file) {
  size_t dots = 0;
  for (size_t at = 0; at < text.size();) {
    const char letter = text[at];
    if (letter == '"' || letter == '\'') {
      at += StringSize(text.substr(at));
    } else if (letter == '#') {
      at = text.find('\n', at);
    } else if (letter == '.' && ++dots > Node::kMaxDepth) {
      return TooDeep(file, static_cast<size_t>(std::ranges::count(text.substr(0, at), '\n')) + 1);
    } else {
      if (letter == '\n' || letter == ',' || letter == '=') dots = 0;
      ++at;
    }
  }
  return {};
}

Result<Node> Convert(const toml::node& from, std::string_view file, size_t depth) {
  Node node{.line = from.source().begin.line};
  if (depth > Node::kMaxDepth) return TooDeep(file, node.line);
  if (const toml::table* table = from.as_table()) {
    node.kind = Node::Kind::kTable;
    std::vector<std::pair<const toml::key*, const toml::node*>> members;
    for (const auto& [key, value] : *table) members.emplace_back(&key, &value);
    std::ranges::sort(members, [](const auto& left, const auto& right) {
      return left.first->source().begin < right.first->source().begin;
    });
    for (const auto& [key, value] : members) {
      STOCKADE_TRY(node.children.emplace_back(), Convert(*value, file, depth + 1));
      node.children.back().key = key->str();
    }
  } else if (const toml::array* items = from.as_array()) {
    node.kind = Node::Kind::kList;
    for (const toml::node& item : *items) {
      STOCKADE_TRY(node.children.emplace_back(), Convert(item, file, depth + 1));
    }
  } else if (from.is_string()) {
    node.kind = Node::Kind::kString;
    node.text = from.as_string()->get();
  } else if (from.is_boolean()) {
    node.kind = Node::Kind::kBoolean;
    node.text = from.as_boolean()->get() ? "true" : "false";
  } else if (from.is_integer()) {
    node.kind = Node::Kind::kNumber;
    node.text = std::to_string(from.as_integer()->get());
  } else if (from.is_floating_point() && std::isfinite(from.as_floating_point()->get())) {
    node.kind = Node::Kind::kNumber;
    node.text = Json(from.as_floating_point()->get()).Dump();
  } else {
    return SyntaxError(file, node.line, "a policy takes no date, time, nan or inf; quote any text");
  }
  return node;
}

// For the characters that come with text pasted from a document.
std::string_view HintFor(std::string_view line) {
  const auto has = [line](std::string_view text) { return line.find(text) != std::string::npos; };
  if (has("“") || has("‘")) return " (use straight quotes)";
  return has("\u00A0") ? " (replace its no-break space with a plain one)" : "";
}

}  // namespace

Result<Node> ReadToml(std::string_view text, std::string_view file) {
  STOCKADE_CHECK(CheckDottedKeys(text, file));
  const toml::parse_result parsed = toml::parse(text);
  if (parsed) return Convert(parsed.table(), file, 0);

  const size_t line = parsed.error().source().begin.line;
  const Names lines = Split(text, '\n');
  const std::string_view written = line >= 1 && line <= lines.size() ? Trim(lines[line - 1]) : "";
  return SyntaxError(
      file, line,
      EscapeForTerminal(Concat("invalid TOML: ", Abbreviate(parsed.error().description(), 200),
                               written.empty() ? "" : ", in: ", Abbreviate(written, 100),
                               HintFor(written))));
}

}  // namespace stockade
