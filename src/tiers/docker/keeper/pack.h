// Turns the contents of a layout into an image's one layer.
#ifndef STOCKADE_TIERS_DOCKER_KEEPER_PACK_H_
#define STOCKADE_TIERS_DOCKER_KEEPER_PACK_H_

#include <vector>

#include "base/result.h"
#include "engine/engine.h"
#include "jail/spec.h"

namespace stockade::docker {

// The guest gets the rights that it would have on the process tier: the caller's, or, if that is
// root, everybody's. Devices, sockets, set-ID bits and what the caller cannot read are left out.
Status Pack(const std::vector<jail::Step>& contents, const engine::Engine::Sink& sink);

}  // namespace stockade::docker

#endif  // STOCKADE_TIERS_DOCKER_KEEPER_PACK_H_
