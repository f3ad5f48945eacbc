// How a policy's limits become the jail's on this host.
#ifndef STOCKADE_TIERS_LINUX_LIMITS_H_
#define STOCKADE_TIERS_LINUX_LIMITS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"
#include "jail/spec.h"
#include "policy/policy.h"
#include "tiers/linux/own_cgroups.h"

namespace stockade {

// Sets the spec's limits, and names the controls that will keep them. Fails with kTierUnavailable
// for a stated limit that could only be approximated.
Result<std::vector<std::string>> PlanLimits(Tier tier, const Policy& policy,
                                            const OwnCgroups& cgroups, jail::Spec& spec);

// With the share of the agent and the idle runners.
uint64_t MemoryWithRunners(const Limits& limits);
uint64_t TasksWithRunners(const Limits& limits);

// What gVisor itself needs is no part of the guest's budget.
void AddRoomForGvisor(jail::Spec& spec);

// How many CPUs a guest is told that it has.
int64_t GuestCpuCount(const Limits& limits);

}  // namespace stockade

#endif  // STOCKADE_TIERS_LINUX_LIMITS_H_
