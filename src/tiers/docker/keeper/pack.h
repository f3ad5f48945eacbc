// Turns the contents of a layout into an image of one layer.
#ifndef STOCKADE_TIERS_DOCKER_KEEPER_PACK_H_
#define STOCKADE_TIERS_DOCKER_KEEPER_PACK_H_

#include "base/result.h"
#include "engine/engine.h"
#include "tiers/docker/keeper/layout.h"

namespace stockade::docker {

// The guest gets the rights that it would have on the process tier: the caller's, or, if that is
// root, everybody's. Devices, sockets, set-ID bits and what the caller cannot read are left out.
Status Import(const engine::Engine& engine, const Layout& layout);

}  // namespace stockade::docker

#endif  // STOCKADE_TIERS_DOCKER_KEEPER_PACK_H_
