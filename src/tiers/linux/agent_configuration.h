// What the agent is told, with the guest's environment variables.
#ifndef STOCKADE_TIERS_LINUX_AGENT_CONFIGURATION_H_
#define STOCKADE_TIERS_LINUX_AGENT_CONFIGURATION_H_

#include "base/json.h"
#include "environment/environment.h"
#include "policy/policy.h"
#include "sandbox/guest_network.h"

namespace stockade {

// The head of the agent's Configure message.
Json AgentConfiguration(const Policy& policy, const Environment& environment,
                        const GuestNetwork& network);

}  // namespace stockade

#endif  // STOCKADE_TIERS_LINUX_AGENT_CONFIGURATION_H_
