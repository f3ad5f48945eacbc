// The guest's /etc/hosts and /etc/resolv.conf. Docker covers those of an image, and makes its own
// only as it sets up a network, which is half of a container's start even for the network `none`.
#ifndef STOCKADE_TIERS_DOCKER_KEEPER_NAME_FILES_H_
#define STOCKADE_TIERS_DOCKER_KEEPER_NAME_FILES_H_

#include <string>
#include <vector>

#include "jail/spec.h"
#include "tiers/docker/keeper/layout.h"

namespace stockade::docker {

// Binds of both, from copies in `folder`. There are none if it cannot be written.
std::vector<Layout::Bind> NameFiles(const std::vector<jail::Step>& steps,
                                    const std::string& folder);

}  // namespace stockade::docker

#endif  // STOCKADE_TIERS_DOCKER_KEEPER_NAME_FILES_H_
