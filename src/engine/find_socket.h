// Where a container engine listens.
#ifndef STOCKADE_ENGINE_FIND_SOCKET_H_
#define STOCKADE_ENGINE_FIND_SOCKET_H_

#include <string>

#include "base/result.h"

namespace stockade::engine {

// The path in DOCKER_HOST or CONTAINER_HOST, or else the first that we may use of the usual places
// of Docker, rootless Docker, Docker Desktop and Podman. It connects to none of them, and fails
// with kTierUnavailable.
Result<std::string> FindSocket();

}  // namespace stockade::engine

#endif  // STOCKADE_ENGINE_FIND_SOCKET_H_
