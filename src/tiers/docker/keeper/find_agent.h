#ifndef STOCKADE_TIERS_DOCKER_KEEPER_FIND_AGENT_H_
#define STOCKADE_TIERS_DOCKER_KEEPER_FIND_AGENT_H_

#include <sys/types.h>

#include <string_view>

#include "base/result.h"

namespace stockade::docker {

// Our number for the agent of the container with that id. The engine's may be of another namespace,
// or another machine. It must be asked before any guest runs, which could take the agent's name.
Result<pid_t> FindAgent(std::string_view container);

}  // namespace stockade::docker

#endif  // STOCKADE_TIERS_DOCKER_KEEPER_FIND_AGENT_H_
