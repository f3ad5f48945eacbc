#include "policy/node.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "base/units.h"
#include "policy/spelling.h"

namespace stockade {
namespace {

void Link(Node& node, bool has_lines) {
  if (!has_lines) node.line = 0;
  for (Node& child : node.children) {
    child.parent = &node;
    Link(child, has_lines);
  }
}

bool IsBareKey(std::string_view key) {
  return !key.empty() && key.size() <= 200 &&
         ToLower(key).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") ==
             std::string::npos;
}

std::string Describe(const Node& node) {
  if (node.kind == Node::Kind::kNull) return "null";
  if (node.kind == Node::Kind::kList) return "a list";
  if (node.kind == Node::Kind::kTable) return "a table";
  return node.kind == Node::Kind::kString ? Quoted(node.text) : Abbreviate(node.text, 60);
}

Failure Expected(const Node& node, std::string_view what) {
  return node.Error(Concat("expected ", what, ", but found ", Describe(node)));
}

Result<Node> ReadEither(const PolicySource& source, std::string_view file) {
  const std::string dumped = source.document ? source.document->Dump() : "";
  const std::string& bytes = source.document ? dumped : source.data;
  if (bytes.size() > PolicySource::kMaxSize) {
    return SyntaxError(file, 0,
                       Concat("larger than the limit of ", PolicySource::kMaxSize, " bytes"));
  }
  if (source.document) return ReadJson(bytes, file);
  Result<std::string> text = DecodeText(bytes);
  if (!text.ok()) return SyntaxError(file, 0, text.failure().message);
  if (text->find('\n') == std::string::npos) std::ranges::replace(*text, '\r', '\n');
  if (Trim(*text).starts_with("```"))
    return SyntaxError(file, 0, "remove the Markdown fence (```) around the policy");

  const std::string name = ToLower(source.path);
  if (Trim(*text).starts_with('{') || name.ends_with(".json")) return ReadJson(*text, file);
  Result<Node> root = ReadToml(*text, file);
  if (!root.ok() && (name.ends_with(".yaml") || name.ends_with(".yml"))) {
    return SyntaxError(file, 0, "a policy is TOML or JSON, not YAML");
  }
  return root;
}

}  // namespace

void Node::Relink() { Link(*this, /*has_lines=*/true); }

Failure SyntaxError(std::string_view file, size_t line, std::string_view problem) {
  return {ErrorCode::kPolicy, Concat(file, line == 0 ? "" : Concat(':', line), ": ", problem)};
}

Failure TooDeep(std::string_view file, size_t line) {
  return SyntaxError(file, line, Concat("nested deeper than ", Node::kMaxDepth, " levels"));
}

Result<Duration> ParseTimeLimit(std::string_view text) {
  STOCKADE_TRY(const Duration duration, ParseDuration(text));
  if (duration >= std::chrono::milliseconds(1)) return duration;
  return Failure{ErrorCode::kPolicy, "must be at least 1ms"};
}

std::optional<Number> ParseWrittenNumber(std::string_view text) {
  std::string digits(Trim(text));
  if (digits.starts_with('_') || digits.ends_with('_')) return std::nullopt;
  std::erase(digits, '_');
  std::optional<Number> number = Number::Parse(digits);
  if (!number || !number->IsModerate()) return std::nullopt;
  return number;
}

Result<std::unique_ptr<Node>> Node::Read(const PolicySource& source) {
  const std::string file = source.path.empty() ? "policy" : EscapeForTerminal(source.path);
  auto root = std::make_unique<Node>();
  STOCKADE_TRY(*root, ReadEither(source, file));
  root->key = file;
  Link(*root, !source.document);
  STOCKADE_CHECK(root->ExpectTable());
  return root;
}

std::string Node::Path() const {
  if (parent == nullptr) return "";
  if (parent->kind == Kind::kList) {
    return Concat(parent->Path(), '[', this - parent->children.data(), ']');
  }
  return Concat(parent->Path(), parent->parent == nullptr ? "" : ".",
                IsBareKey(key) ? key : Quoted(key));
}

std::string Node::Where() const {
  const Node* root = this;
  while (root->parent != nullptr) root = root->parent;
  return root == this ? key : SyntaxError(root->key, line, Path()).message;
}

Failure Node::Error(std::string_view problem) const {
  return {ErrorCode::kPolicy, Concat(Where(), ": ", problem)};
}

Status Node::ExpectTable() const {
  if (kind != Kind::kTable) return Expected(*this, "a table");
  return {};
}

Status Node::ExpectText() const {
  if (kind != Kind::kString && kind != Kind::kNumber)
    return Expected(*this, "a string or a number");
  return {};
}

Status Node::ExpectKeys(const Names& valid) const {
  STOCKADE_CHECK(ExpectTable());
  for (const Node& child : children) {
    if (std::ranges::find(valid, child.key) == valid.end()) {
      return child.Error(Concat("unknown key", Suggest(child.key, valid)));
    }
  }
  return {};
}

Status Node::ExpectVariableName() const {
  if (!key.empty() && key.find_first_of(std::string_view("=\0", 2)) == std::string::npos) return {};
  return Error("a variable's name cannot be empty, or hold = or a NUL");
}

Result<bool> Node::Boolean() const {
  if (kind != Kind::kBoolean) return Expected(*this, "true or false, without quotes");
  return text == "true";
}

Result<std::string> Node::String() const {
  if (kind != Kind::kString) return Expected(*this, "a string");
  if (text.find('\0') != std::string::npos) return Expected(*this, "a string without a NUL");
  return text;
}

Result<Number> Node::ExactNumber() const {
  std::optional<Number> number = ParseWrittenNumber(text);
  if (!number) return Expected(*this, "a number such as 2500 or 0.5");
  return *std::move(number);
}

Result<int64_t> Node::Count() const {
  const std::optional<Number> number = ParseWrittenNumber(text);
  const int64_t count = number ? number->ToJson().IntegerOr(-1) : -1;
  if (count < 0) return Expected(*this, "a whole number from 0 to 2^53 - 1");
  return count;
}

Result<std::vector<std::string>> Node::Strings() const {
  if (kind == Kind::kString) return std::vector{text};
  if (kind != Kind::kList) return Expected(*this, "a list of strings");
  std::vector<std::string> strings;
  for (const Node& child : children) {
    STOCKADE_TRY(strings.emplace_back(), child.String());
  }
  return strings;
}

const Node* Node::Find(std::string_view name) const {
  const auto found = std::ranges::find(children, name, &Node::key);
  return found == children.end() ? nullptr : &*found;
}

}  // namespace stockade
