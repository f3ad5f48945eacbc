// Creates a sandbox's container from the image for its root, which is made at its first use.
#ifndef STOCKADE_TIERS_DOCKER_KEEPER_ROOT_IMAGE_H_
#define STOCKADE_TIERS_DOCKER_KEEPER_ROOT_IMAGE_H_

#include "base/result.h"
#include "jail/spec.h"
#include "tiers/docker/keeper/container.h"
#include "tiers/docker/keeper/order.h"

namespace stockade::docker {

// Says whether the host's folders are bound, rather than copied.
Result<bool> CreateWithRoot(Container& container, Container& errand, const jail::Spec& spec,
                            const Order& order);

}  // namespace stockade::docker

#endif  // STOCKADE_TIERS_DOCKER_KEEPER_ROOT_IMAGE_H_
