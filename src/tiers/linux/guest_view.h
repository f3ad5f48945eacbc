// All that a guest finds when it starts: its root, and its environment variables.
// docs/process-tier.md lists the same.
#ifndef STOCKADE_TIERS_LINUX_GUEST_VIEW_H_
#define STOCKADE_TIERS_LINUX_GUEST_VIEW_H_

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/result.h"
#include "environment/environment.h"
#include "jail/spec.h"
#include "policy/policy.h"
#include "sandbox/guest_network.h"
#include "tiers/linux/copies.h"

namespace stockade {

inline constexpr std::string_view kAgentPath = "/.stockade/bin/stockade-agent";

struct RootOptions {
  // With these, the root shows no mount: see copies.h.
  const std::vector<Copy>* copies = nullptr;
  unsigned guest_id = jail::kGuestId;  // Of its user and group.
};

Result<std::vector<jail::Step>> PlanRoot(const Policy& policy, const Environment& environment,
                                         const GuestNetwork& network,
                                         const std::string& runtime_folder,
                                         const RootOptions& options = {});

// Steps that build the same root in a folder of another.
std::vector<jail::Step> Beneath(std::string_view folder, std::vector<jail::Step> steps);

// The head of the agent's Configure message.
Json AgentConfiguration(const Policy& policy, const Environment& environment,
                        const GuestNetwork& network);

}  // namespace stockade

#endif  // STOCKADE_TIERS_LINUX_GUEST_VIEW_H_
