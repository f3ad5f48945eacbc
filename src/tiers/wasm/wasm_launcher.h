#ifndef STOCKADE_TIERS_WASM_WASM_LAUNCHER_H_
#define STOCKADE_TIERS_WASM_WASM_LAUNCHER_H_

#include <memory>
#include <string>

#include "base/event_loop.h"
#include "sandbox/launcher.h"

namespace stockade {

// `runtime_folder` holds stockade-worker and the precompiled guests.
std::unique_ptr<Launcher> MakeWasmLauncher(EventLoop& loop, std::string runtime_folder,
                                           size_t idle_workers = 4);

}  // namespace stockade

#endif  // STOCKADE_TIERS_WASM_WASM_LAUNCHER_H_
