// A policy as it was written, in TOML or JSON: a tree that remembers its lines.
#ifndef STOCKADE_POLICY_NODE_H_
#define STOCKADE_POLICY_NODE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "base/text.h"
#include "policy/number.h"
#include "policy/source.h"

namespace stockade {

struct Node {
  enum class Kind : uint8_t { kNull, kBoolean, kNumber, kString, kList, kTable };

  static constexpr size_t kMaxDepth = 32;

  // The root is a table.
  static Result<std::unique_ptr<Node>> Read(const PolicySource& source);

  // "tools."github.*".rate"
  std::string Path() const;
  // "FILE:LINE: PATH"
  std::string Where() const;
  Failure Error(std::string_view problem) const;

  // Each of these fails with an Error() if the node is something else.
  Status ExpectTable() const;
  Status ExpectText() const;  // A string or a number.
  Status ExpectKeys(const Names& valid) const;
  Status ExpectVariableName() const;  // As its key.
  Result<bool> Boolean() const;
  Result<std::string> String() const;
  // Numbers may stand in quotes too, as TOML's own have only 64 bits.
  Result<Number> ExactNumber() const;
  Result<int64_t> Count() const;
  // A list of strings, or a single one.
  Result<std::vector<std::string>> Strings() const;

  // What `parse` makes of the text of a string or a number.
  template <typename T>
  Result<T> Parsed(Result<T> (*parse)(std::string_view)) const {
    STOCKADE_CHECK(ExpectText());
    Result<T> value = parse(text);
    if (!value.ok()) return Error(value.failure().message);
    return value;
  }

  const Node* Find(std::string_view name) const;
  // Sets the parents beneath it, which a copy or a removal leaves wrong.
  void Relink();

  Kind kind = Kind::kNull;
  std::string key;             // In its table. The root's is the name of its file.
  size_t line = 0;             // From 1; 0 where there are no lines.
  std::string text;            // A string, a number's digits, "true" or "false".
  std::vector<Node> children;  // In the order written.
  const Node* parent = nullptr;
};

// A number in a policy: moderate, and with "_" allowed between its digits.
std::optional<Number> ParseWrittenNumber(std::string_view text);

// A duration that something may take. Fails with kPolicy or kInvalid.
Result<Duration> ParseTimeLimit(std::string_view text);

// The two syntaxes. Their trees have no parents yet, and their failures start with `file`.
Result<Node> ReadToml(std::string_view text, std::string_view file);
Result<Node> ReadJson(std::string_view text, std::string_view file);
Failure SyntaxError(std::string_view file, size_t line, std::string_view problem);
Failure TooDeep(std::string_view file, size_t line);

}  // namespace stockade

#endif  // STOCKADE_POLICY_NODE_H_
