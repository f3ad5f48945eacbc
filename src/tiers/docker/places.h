// Fits a guest's root to what an engine can do with writable places: it mounts them empty over the
// image, and makes the folders on the way to a mount as root.
#ifndef STOCKADE_TIERS_DOCKER_PLACES_H_
#define STOCKADE_TIERS_DOCKER_PLACES_H_

#include <vector>

#include "jail/spec.h"
#include "tiers/docker/keeper/order.h"
#include "tiers/linux/copies.h"

namespace stockade::docker {

// Sets the order's volumes and mount points, changes the spec's steps, and adds stockade-entry's
// arguments for links. Fails with kPolicy for a mount that has no place.
Status PlanPlaces(const std::vector<Copy>& copies, jail::Spec& spec, Order& order);

}  // namespace stockade::docker

#endif  // STOCKADE_TIERS_DOCKER_PLACES_H_
