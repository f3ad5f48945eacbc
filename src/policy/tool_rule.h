// One entry of a policy's [tools] table.
#ifndef STOCKADE_POLICY_TOOL_RULE_H_
#define STOCKADE_POLICY_TOOL_RULE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/units.h"
#include "policy/constraint.h"
#include "policy/number.h"

namespace stockade {

struct Node;

// The argument that part of a rule is about.
struct ArgumentRef {
  std::vector<std::string> path;
  std::string name;   // "options.depth"
  std::string rule;   // "tools.search.arguments.options.depth", for denials.
  std::string where;  // The same with its file and line, for errors.
};

struct ArgumentCondition {
  ArgumentRef argument;
  ConstraintPtr constraint;
};

struct TotalLimit {
  ArgumentRef argument;
  Number limit;
};

struct ToolRule {
  static Result<ToolRule> Parse(const Node& entry);

  bool IsGlob() const;
  bool Matches(const std::string& tool) const;
  // One short sentence, without its full stop, for each restriction.
  std::vector<std::string> Describe() const;

  std::string pattern;  // A tool's name, or a glob.
  std::string rule;     // "tools.search"
  std::string where;
  bool optional = false;

  std::vector<ArgumentCondition> arguments;
  // Budgets belong to the rule: all the tools that a glob matches draw on the same ones.
  std::optional<int64_t> max_calls;
  std::optional<Rate> rate;
  std::vector<TotalLimit> totals;
  std::vector<std::string> marks;
  std::vector<std::string> unless_marked;
  bool always_ask = false;
  std::vector<ArgumentCondition> ask_when;  // Any one is enough.
};

}  // namespace stockade

#endif  // STOCKADE_POLICY_TOOL_RULE_H_
