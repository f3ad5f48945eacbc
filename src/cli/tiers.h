// The one place that names the tiers.
#ifndef STOCKADE_CLI_TIERS_H_
#define STOCKADE_CLI_TIERS_H_

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "base/result.h"
#include "sandbox/supervisor.h"

namespace stockade {

// Those that this release has.
inline constexpr std::array kTiers = {Tier::kWasm, Tier::kProcess, Tier::kDocker, Tier::kGvisor,
                                      Tier::kMicrovm};

// The values of a repeated --tier, each once.
Result<std::vector<Tier>> ParseTiers(const std::vector<std::string>& names);

// Also readies this process to hold many sandboxes. It keeps up to that many idle WASM workers.
Result<std::unique_ptr<Supervisor>> MakeSupervisor(EventLoop& loop, size_t idle_workers = 4);

}  // namespace stockade

#endif  // STOCKADE_CLI_TIERS_H_
