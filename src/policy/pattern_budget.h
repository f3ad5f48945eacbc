#ifndef STOCKADE_POLICY_PATTERN_BUDGET_H_
#define STOCKADE_POLICY_PATTERN_BUDGET_H_

#include <cstddef>
#include <string_view>

#include "base/json.h"
#include "base/result.h"

namespace stockade {

struct Node;

// Bounds what the regular expressions of one client's sandbox take to compile, since a server's one
// thread does that: "\pL{200}" alone takes a quarter of a second. Failures are kPolicy.
class PatternBudget {
 public:
  Status SpendOnPolicy(const Node& node);
  Status SpendOnSchemas(const Json& value);
  Status Spend(std::string_view expression);

 private:
  size_t text_ = 0;
  size_t steps_ = 0;
};

}  // namespace stockade

#endif  // STOCKADE_POLICY_PATTERN_BUDGET_H_
