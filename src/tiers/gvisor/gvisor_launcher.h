// The gvisor tier: runsc, inside a jail that holds the guest's root. docs/gvisor-tier.md describes
// it.
#ifndef STOCKADE_TIERS_GVISOR_GVISOR_LAUNCHER_H_
#define STOCKADE_TIERS_GVISOR_GVISOR_LAUNCHER_H_

#include <memory>
#include <string>

#include "base/event_loop.h"
#include "sandbox/launcher.h"

namespace stockade {

std::unique_ptr<Launcher> MakeGvisorLauncher(EventLoop& loop, std::string runtime_folder);

}  // namespace stockade

#endif  // STOCKADE_TIERS_GVISOR_GVISOR_LAUNCHER_H_
