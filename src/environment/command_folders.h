// A folder of commands cannot be shown whole, as it also holds its owner's scripts and `activate`.
// But a mount for each command would slow every start, so the guest gets a folder of copies.
#ifndef STOCKADE_ENVIRONMENT_COMMAND_FOLDERS_H_
#define STOCKADE_ENVIRONMENT_COMMAND_FOLDERS_H_

#include "environment/environment.h"
#include "environment/host.h"

namespace stockade::environment {

// Changes nothing of what the guest sees, and nothing at all where there is no cache. Returns the
// folders of copies, which `view` now leases. Nothing can be merged into `view` afterwards.
Strings GatherCommands(Environment& view);

}  // namespace stockade::environment

#endif  // STOCKADE_ENVIRONMENT_COMMAND_FOLDERS_H_
