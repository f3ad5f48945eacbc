#ifndef STOCKADE_TIERS_PROCESS_PROCESS_LAUNCHER_H_
#define STOCKADE_TIERS_PROCESS_PROCESS_LAUNCHER_H_

#include <memory>
#include <string>

#include "base/event_loop.h"
#include "sandbox/launcher.h"

namespace stockade {

// `runtime_folder` holds stockade-jail and guest/. The launcher does nothing until it is used.
std::unique_ptr<Launcher> MakeProcessLauncher(EventLoop& loop, std::string runtime_folder);

}  // namespace stockade

#endif  // STOCKADE_TIERS_PROCESS_PROCESS_LAUNCHER_H_
