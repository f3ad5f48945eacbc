// All that the engine is asked for when it creates a container, and what it must have kept of it.
#ifndef STOCKADE_TIERS_DOCKER_KEEPER_REQUEST_H_
#define STOCKADE_TIERS_DOCKER_KEEPER_REQUEST_H_

#include <string>
#include <vector>

#include "base/json.h"
#include "base/result.h"
#include "jail/spec.h"
#include "tiers/docker/keeper/layout.h"
#include "tiers/docker/keeper/order.h"

namespace stockade::docker {

// The wall, and the layout's binds, around stockade-entry with these arguments.
Json WalledRequest(const Layout& layout, Json::Array arguments, const std::string& runtime);
// For the volumes of the container `name`.
Json::Array VolumeRequests(const Order& order, const std::string& name);
// Mounts those, each at its store.
void AddStores(const Order& order, const std::string& name, Json& request);
// The wall and the stores, with a sandbox's limits, covers, writable places and network settings.
Json SandboxRequest(const jail::Spec& spec, const Order& order, const Layout& layout,
                    const std::string& name);

// Engines drop a setting that they cannot apply, with a warning at most. `kept` is the HostConfig
// of the container as created. Gives the controls that keep the limits.
Result<std::vector<std::string>> CheckKept(const jail::Spec& spec, const Order& order,
                                           const Json& kept);

// An engine with no cgroups keeps a container's limits on record, and applies none. Only its /info
// tells.
Status CheckCgroups(const Json& info);

}  // namespace stockade::docker

#endif  // STOCKADE_TIERS_DOCKER_KEEPER_REQUEST_H_
