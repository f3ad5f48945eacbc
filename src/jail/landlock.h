// A second wall behind the mounts. It also stops what a read-only mount does not: writing to a
// FIFO, and on recent kernels connecting to a socket.
#ifndef STOCKADE_JAIL_LANDLOCK_H_
#define STOCKADE_JAIL_LANDLOCK_H_

#include <string_view>
#include <vector>

#include "base/result.h"
#include "jail/spec.h"

namespace stockade::jail {

// Inside the new root. Names the controls that it put in force: none if the kernel has none.
Result<std::vector<std::string_view>> ApplyLandlock(const Spec& spec);

}  // namespace stockade::jail

#endif  // STOCKADE_JAIL_LANDLOCK_H_
