#ifndef STOCKADE_POLICY_NARROW_LIMITS_H_
#define STOCKADE_POLICY_NARROW_LIMITS_H_

#include "base/result.h"
#include "policy/node.h"
#include "policy/policy.h"

namespace stockade {

// Gives `policy` the tiers, the limits and the monitor's settings that a client states, unless one
// is laxer. `asked` was parsed from `root`.
Status NarrowLimits(const Node& root, const Policy& asked, Policy& policy);

}  // namespace stockade

#endif  // STOCKADE_POLICY_NARROW_LIMITS_H_
