// What a command line needs to know of a JSON Schema. The gate does the checking.
#ifndef STOCKADE_AGENT_TOOL_SCHEMA_VIEW_H_
#define STOCKADE_AGENT_TOOL_SCHEMA_VIEW_H_

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace stockade::agent {

// Both schemas must outlive it.
class SchemaView {
 public:
  SchemaView(const Json& root, const Json& schema);

  // The JSON types and tagged types that it allows. None, if it does not say.
  const std::vector<std::string_view>& types() const { return types_; }
  bool Allows(std::string_view type) const;
  // A keyword of the first branch that has it, or null.
  const Json& operator[](std::string_view keyword) const;
  SchemaView Of(const Json& inner) const { return {*root_, inner}; }

 private:
  void Collect(const Json& schema, int depth);
  void AddType(std::string_view type);

  const Json* root_;
  std::vector<const Json*> branches_;
  std::vector<std::string_view> types_;
};

// JSON Schema's name for a value's type.
std::string_view TypeNameOf(const Json& value);

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_TOOL_SCHEMA_VIEW_H_
