// The second half of the jail: all that the sandbox's first process does to itself.
#ifndef STOCKADE_JAIL_CONFINE_H_
#define STOCKADE_JAIL_CONFINE_H_

#include "base/result.h"
#include "jail/host_trees.h"
#include "jail/identity.h"
#include "jail/spec.h"

namespace stockade::jail {

// For process 1 of new user and PID namespaces. `keeper` is its socket to its parent. After a
// failure the process is half confined, and must exit.
// It gives the packet filter's log, if there is one.
Result<Fd> Confine(const Spec& spec, const Identity& identity, HostTrees trees, int keeper);

}  // namespace stockade::jail

#endif  // STOCKADE_JAIL_CONFINE_H_
