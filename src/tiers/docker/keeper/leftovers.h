// Says whose a container or volume is, and removes those whose time is over.
#ifndef STOCKADE_TIERS_DOCKER_KEEPER_LEFTOVERS_H_
#define STOCKADE_TIERS_DOCKER_KEEPER_LEFTOVERS_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "base/json.h"
#include "engine/engine.h"

namespace stockade::docker {

// They name this process as the owner.
Json::Object OwnerLabels();
std::string VolumeName(const std::string& container, size_t number);

// Each does what it can. The first two wait until the thing is gone, and say whether it was there.
bool RemoveContainer(const engine::Engine& engine, std::string_view name);
bool RemoveVolume(const engine::Engine& engine, std::string_view name);
// Removes what dead owners have left. Of an owner on another machine or in another PID namespace
// we cannot tell: its things go once they are ten minutes old and not in use.
void Sweep(const engine::Engine& engine);

}  // namespace stockade::docker

#endif  // STOCKADE_TIERS_DOCKER_KEEPER_LEFTOVERS_H_
