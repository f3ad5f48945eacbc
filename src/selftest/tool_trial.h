// The calls that show whether one restriction on tools holds.
#ifndef STOCKADE_SELFTEST_TOOL_TRIAL_H_
#define STOCKADE_SELFTEST_TOOL_TRIAL_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/json.h"
#include "policy/tool_rule.h"

namespace stockade::selftest {

using Rules = std::vector<std::shared_ptr<const ToolRule>>;

enum class Expect : uint8_t {
  kDenied,
  kRuns,
  // In these two the approver says no; in the others, yes.
  kDeniedByApprover,
  kRunsUnasked,
};

struct Call {
  std::string tool;
  Json arguments;
  Expect expect = Expect::kDenied;
  int64_t times = 1;
};

struct ToolTrial {
  std::string boundary;
  std::string rule;  // What the denials must name.
  std::vector<Call> calls;
  std::string summary;  // What a pass shows; without calls, why there are none.

  // The restriction with nothing else, for when other rules deny the calls.
  std::vector<ToolRule> alone;
  bool only_alone = false;
  std::optional<ToolRule> twin;    // An entry to add, where the restriction itself allows no call.
  std::optional<Duration> within;  // Calls that take longer show nothing.
};

// One for each restriction of each rule, and one for a tool that no rule lists.
std::vector<ToolTrial> PlanTrials(const Rules& rules);

}  // namespace stockade::selftest

#endif  // STOCKADE_SELFTEST_TOOL_TRIAL_H_
