// Keeps what a guest must not touch out of its reach, where that lies in a folder that it is shown:
// the policy, the audit log, the host's own programs, the ways to them and to other mounts, and
// the kernel's controls.
#ifndef STOCKADE_TIERS_LINUX_PROTECTION_H_
#define STOCKADE_TIERS_LINUX_PROTECTION_H_

#include <string>
#include <vector>

#include "base/result.h"
#include "jail/spec.h"
#include "policy/policy.h"

namespace stockade {

// Both fail with kPolicy for a mount that cannot be made safe.
Result<jail::Step> PlanMount(const Mount& mount);
// The steps that must follow `root`, which is sorted by guest path. `trusted` are the host's paths
// of what it runs outside any sandbox.
Result<std::vector<jail::Step>> PlanProtection(const Policy& policy,
                                               const std::vector<jail::Step>& root,
                                               const std::vector<std::string>& trusted);

}  // namespace stockade

#endif  // STOCKADE_TIERS_LINUX_PROTECTION_H_
