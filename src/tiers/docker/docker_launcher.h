// The docker tier: each sandbox is a container of Docker or Podman, kept by stockade-docker.
#ifndef STOCKADE_TIERS_DOCKER_DOCKER_LAUNCHER_H_
#define STOCKADE_TIERS_DOCKER_DOCKER_LAUNCHER_H_

#include <memory>
#include <string>

#include "base/event_loop.h"
#include "sandbox/launcher.h"

namespace stockade {

std::unique_ptr<Launcher> MakeDockerLauncher(EventLoop& loop, std::string runtime_folder);

}  // namespace stockade

#endif  // STOCKADE_TIERS_DOCKER_DOCKER_LAUNCHER_H_
