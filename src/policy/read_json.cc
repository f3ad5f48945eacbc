// Json::Parse keeps neither lines nor a number's digits, and a policy needs both.
#include <algorithm>
#include <set>

#include "base/json.h"
#include "base/text.h"
#include "policy/node.h"

namespace stockade {
namespace {

// Walks text that is known to be valid JSON.
class Walker {
 public:
  Walker(std::string_view text, std::string_view file) : rest_(text), file_(file) {}

  Result<Node> Read(size_t depth) {
    const char first = Peek();
    Node node{.line = line_};
    if (depth > Node::kMaxDepth) return TooDeep(file_, line_);
    if (first == '{' || first == '[') {
      node.kind = first == '{' ? Node::Kind::kTable : Node::Kind::kList;
      STOCKADE_CHECK(ReadChildren(node, depth));
      Untag(node);
    } else if (first == '"') {
      node.kind = Node::Kind::kString;
      STOCKADE_TRY(node.text, ReadString());
    } else {
      node.text = Take(rest_.find_first_of(",]} \t\r\n"));
      if (first == 't' || first == 'f') {
        node.kind = Node::Kind::kBoolean;
      } else if (first != 'n') {
        node.kind = Node::Kind::kNumber;
      }
    }
    return node;
  }

 private:
  // The SDK sends big integers and decimals in their tagged form.
  static void Untag(Node& node) {
    const Node* tag = node.Find("$type");
    const Node* value = node.Find("value");
    if (tag != nullptr && value != nullptr && (tag->text == "int" || tag->text == "decimal")) {
      node = Node{.kind = Node::Kind::kNumber, .line = node.line, .text = value->text};
    }
  }

  // The start of the next token that is no separator.
  char Peek() {
    line_ +=
        static_cast<size_t>(std::ranges::count(Take(rest_.find_first_not_of(",: \t\r\n")), '\n'));
    return rest_[0];
  }

  std::string_view Take(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  Result<std::string> ReadString() {
    size_t end = 1;
    while (rest_[end] != '"') end += rest_[end] == '\\' ? 2 : 1;
    STOCKADE_TRY(const Json value, Json::Parse(Take(end + 1)));
    return std::string(value.StringOr(""));
  }

  Status ReadChildren(Node& node, size_t depth) {
    std::set<std::string> keys;
    Take(1);
    while (Peek() != '}' && Peek() != ']') {
      const size_t line = line_;
      std::string key;
      if (node.kind == Node::Kind::kTable) {
        STOCKADE_TRY(key, ReadString());
        if (!keys.insert(key).second) {
          return SyntaxError(file_, line, Concat("the key ", Quoted(key), " appears twice"));
        }
      }
      STOCKADE_TRY(Node child, Read(depth + 1));
      child.key = std::move(key);
      child.line = line;
      node.children.push_back(std::move(child));
    }
    Take(1);
    return {};
  }

  std::string_view rest_;
  std::string_view file_;
  size_t line_ = 1;
};

}  // namespace

Result<Node> ReadJson(std::string_view text, std::string_view file) {
  const Result<Json::Raw> checked = Json::Check(std::string(text));
  if (checked.ok()) return Walker(text, file).Read(0);
  if (Trim(text).empty()) return SyntaxError(file, 0, "the file is empty");
  return SyntaxError(file, 0,
                     Concat(EscapeForTerminal(checked.failure().message),
                            " (JSON has no comments, trailing commas or NaN)"));
}

}  // namespace stockade
