// The part of JSON Schema that Python signatures, Pydantic and MCP servers produce, compiled.
#ifndef STOCKADE_GATE_SCHEMA_H_
#define STOCKADE_GATE_SCHEMA_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json.h"
#include "base/result.h"
#include "policy/constraint.h"
#include "policy/pattern.h"

namespace stockade {

struct SchemaNode;
using SchemaNodes = std::vector<const SchemaNode*>;

// Default-constructed, it accepts anything. Nodes may form cycles.
struct SchemaNode {
  struct Size {
    size_t least = 0;
    size_t most = SIZE_MAX;
  };

  bool never = false;
  // JSON Schema's types and the "x-type". A value must have one of them, if there are any.
  std::vector<std::string> types;
  std::optional<Json::Array> choices;  // "enum" or "const".
  std::set<std::string, std::less<>> string_choices;
  std::set<int64_t> integer_choices;
  SchemaNodes all_of;  // With the target of "$ref".
  SchemaNodes any_of;
  SchemaNodes one_of;

  std::vector<ConstraintPtr> bounds;
  Size length;
  std::optional<Pattern> pattern;
  std::string pattern_text;

  SchemaNodes prefix_items;
  const SchemaNode* items = nullptr;
  Size item_count;

  bool lists_properties = false;
  std::vector<std::pair<std::string, const SchemaNode*>> properties;  // In the order written.
  std::map<std::string, const SchemaNode*, std::less<>> property_index;
  std::vector<std::pair<Pattern, const SchemaNode*>> pattern_properties;
  const SchemaNode* other_properties = nullptr;
  std::vector<std::string> required;

  std::optional<Json> default_value;
  size_t default_size = 0;  // As text.
  std::string title;
  std::string description;

  bool HasType(std::string_view type) const;
  bool IsCompound() const { return !all_of.empty() || !any_of.empty() || !one_of.empty(); }
  // Whether it is meant to take properties that it does not name.
  bool IsOpen() const;
  // Itself and the nodes that also describe the same value: always, or in some alternative.
  SchemaNodes Always() const;
  SchemaNodes Possibly() const;
};

class Schema {
 public:
  // Null accepts anything. Fails with kPolicy.
  static Result<Schema> Compile(const Json& document);

  const SchemaNode& root() const { return *nodes_.front(); }

  // Fails with kInvalid, naming the argument at fault; otherwise adds the defaults, at every level.
  // `arguments` has passed CheckValueForm, and `size` is that of its text: the work done is in
  // proportion to it, whatever the schema.
  Status CheckAndComplete(Json& arguments, size_t size) const;

  // Fails with kPolicy and the nearest spelling if no valid arguments can have such a part.
  Status CheckPath(const ArgumentPath& path) const;

 private:
  std::vector<std::unique_ptr<SchemaNode>> nodes_;
  // If a keyword goes unchecked, several alternatives of "oneOf" may seem to match.
  bool checks_every_keyword_ = true;
};

}  // namespace stockade

#endif  // STOCKADE_GATE_SCHEMA_H_
