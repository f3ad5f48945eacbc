// The first half of the jail, and the process that stays outside it. The keeper makes the cgroups,
// starts process 1, guards the limits that the kernel cannot, and clears up. If it dies, so does
// the sandbox.
#ifndef STOCKADE_JAIL_KEEPER_H_
#define STOCKADE_JAIL_KEEPER_H_

#include "jail/spec.h"

namespace stockade::jail {

// Returns the agent's exit code, once the sandbox and its cgroups are gone. Failures go to the
// supervisor as reports. The keeper holds the channel open, so that the supervisor, which kills it
// when that closes, leaves it the time to clear up.
int Keep(const Spec& spec);

}  // namespace stockade::jail

#endif  // STOCKADE_JAIL_KEEPER_H_
