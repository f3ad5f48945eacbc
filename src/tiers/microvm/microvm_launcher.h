// The microvm tier: a virtual machine for each sandbox, kept by stockade-vm (src/vm).
#ifndef STOCKADE_TIERS_MICROVM_MICROVM_LAUNCHER_H_
#define STOCKADE_TIERS_MICROVM_MICROVM_LAUNCHER_H_

#include <memory>
#include <string>

#include "base/event_loop.h"
#include "sandbox/launcher.h"

namespace stockade {

std::unique_ptr<Launcher> MakeMicrovmLauncher(EventLoop& loop, std::string runtime_folder);

}  // namespace stockade

#endif  // STOCKADE_TIERS_MICROVM_MICROVM_LAUNCHER_H_
