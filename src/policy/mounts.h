// Reads a policy's mounts.
#ifndef STOCKADE_POLICY_MOUNTS_H_
#define STOCKADE_POLICY_MOUNTS_H_

#include <string_view>
#include <vector>

#include "base/result.h"
#include "policy/node.h"
#include "policy/policy.h"

namespace stockade {

// Relative host paths start at `directory`.
Result<std::vector<Mount>> ParseMounts(const Node& list, std::string_view directory);

// Adds those of --mount, each in place of any that the policy has at the same guest path.
Status OverrideMounts(const PolicyOverrides& overrides, std::vector<Mount>& mounts);

}  // namespace stockade

#endif  // STOCKADE_POLICY_MOUNTS_H_
