// Stored snapshots of a Python that has imported environment.preload. The host never reads one: it
// only shows it to guests. The manifest of each has "preload", "tier", "boot", "created", "size"
// and, if there is no snapshot, the "reason".
#ifndef STOCKADE_ENVIRONMENT_SNAPSHOTS_H_
#define STOCKADE_ENVIRONMENT_SNAPSHOTS_H_

#include <string>
#include <string_view>

#include "base/fd.h"
#include "base/json.h"
#include "base/result.h"
#include "environment/environment.h"
#include "environment/store.h"

namespace stockade::environment {

inline constexpr Store kSnapshots{.part = "preloads-1",
                                  .vital = "manifest.json",
                                  .waiting = "Waiting for another copy of the same snapshot"};

// A snapshot holds addresses in the kernel's own pages, and choices made for the CPU.
std::string BootId();

// Blocks. `snapshot` is ignored if the manifest has a "reason". Only the newest few are kept.
Result<Stored> KeepSnapshot(const std::string& id, Json manifest, const Fd& snapshot,
                            const Context& context);

void AddSnapshot(Environment& view, const Stored& snapshot);

}  // namespace stockade::environment

#endif  // STOCKADE_ENVIRONMENT_SNAPSHOTS_H_
