// What is done for a sandbox in a short-lived container of its own, by stockade-entry alone.
#ifndef STOCKADE_TIERS_DOCKER_KEEPER_ERRANDS_H_
#define STOCKADE_TIERS_DOCKER_KEEPER_ERRANDS_H_

#include <string>

#include "base/result.h"
#include "jail/spec.h"
#include "tiers/docker/keeper/container.h"
#include "tiers/docker/keeper/layout.h"
#include "tiers/docker/keeper/order.h"

namespace stockade::docker {

// An engine takes paths as its own host has them, which is not as we do if either of us is in a
// container or a VM. A bind would then show the guest files that nobody chose.
Result<bool> SeesOurFiles(Container& errand, const jail::Spec& spec, const Layout& bound,
                          const std::string& runtime);

// Makes the order's mount points in the volumes of the container `owner`. Those are emptied when
// nobody uses them, so `errand` must live until the owner has started.
Status MakeMountPoints(Container& errand, const jail::Spec& spec, const Order& order,
                       const std::string& owner);

}  // namespace stockade::docker

#endif  // STOCKADE_TIERS_DOCKER_KEEPER_ERRANDS_H_
