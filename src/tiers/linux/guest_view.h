// The root that a guest finds when it starts. docs/process-tier.md lists the same.
#ifndef STOCKADE_TIERS_LINUX_GUEST_VIEW_H_
#define STOCKADE_TIERS_LINUX_GUEST_VIEW_H_

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "environment/environment.h"
#include "jail/spec.h"
#include "policy/policy.h"
#include "sandbox/guest_network.h"
#include "tiers/linux/copies.h"

namespace stockade {

inline constexpr std::string_view kAgentPath = "/.stockade/bin/stockade-agent";
inline constexpr const char* kHome = "/home/sandbox";

struct Site {
  const Policy& policy;
  const Environment& environment;
  const GuestNetwork& network;
  // One for each mount, on a tier that copies them. Null where the root shows the mounts.
  const std::vector<Copy>* copies;
  // What the host runs for any of the policy's tiers, and no mount may let a guest change.
  std::vector<std::string> host_programs;
};

Result<std::vector<jail::Step>> PlanRoot(const Site& site, const std::string& runtime_folder);

// Steps that build the same root in a folder of another.
std::vector<jail::Step> Beneath(std::string_view folder, std::vector<jail::Step> steps);

}  // namespace stockade

#endif  // STOCKADE_TIERS_LINUX_GUEST_VIEW_H_
