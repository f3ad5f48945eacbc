// A made-up tool that a rule applies to.
#ifndef STOCKADE_SELFTEST_STAND_IN_H_
#define STOCKADE_SELFTEST_STAND_IN_H_

#include <optional>
#include <string>
#include <string_view>

#include "selftest/tool_trial.h"

namespace stockade::selftest {

struct StandIn {
  // `filler` takes the place of a glob's stars. There is none if no matching name was found.
  static std::optional<StandIn> For(const ToolRule& rule, const Rules& all,
                                    std::string_view filler = "selftest");

  std::string name;
  Rules rules;  // All that match the name.
  // They meet those rules, and need no approval, as far as such values were found.
  Json arguments;
};

// The condition, as a constraint on all of a call's arguments.
ConstraintPtr OnArguments(const ArgumentCondition& condition);
// What these rules together ask of a call's arguments.
ConstraintPtr AllConditionsOf(const Rules& rules);

}  // namespace stockade::selftest

#endif  // STOCKADE_SELFTEST_STAND_IN_H_
