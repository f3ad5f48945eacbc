#ifndef STOCKADE_GATE_TOOL_H_
#define STOCKADE_GATE_TOOL_H_

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "gate/objection.h"
#include "gate/schema.h"
#include "policy/tool_rule.h"

namespace stockade {

struct Parameter {
  std::string name;
  const SchemaNode* schema = nullptr;
  bool required = false;
};

// A tool, bound to the policy.
struct Tool {
  std::string name;
  std::string description;
  Schema schema;
  Schema returns;  // Only for prompts.

  std::vector<Parameter> parameters;  // In the order of positional arguments.
  bool takes_other_names = false;

  bool allowed = false;  // Whether any call of it can be.
  std::vector<std::shared_ptr<const ToolRule>> rules;
  size_t outer_rules = 0;  // How many of the first ones are Policy::outer's.
};

}  // namespace stockade

#endif  // STOCKADE_GATE_TOOL_H_
