// Detached copies of the host's mounts that a guest will see. They are taken before the caller's
// identity is given up, so that the guest needs no right to the folders above them.
#ifndef STOCKADE_JAIL_HOST_TREES_H_
#define STOCKADE_JAIL_HOST_TREES_H_

#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "jail/identity.h"
#include "jail/spec.h"

namespace stockade::jail {

// One for each step; invalid where the step shows nothing of the host.
using HostTrees = std::vector<Fd>;

// In the host's namespaces, where only root may copy mounts and map their owners. For any other
// caller it takes none.
Result<HostTrees> TakeTreesAsRoot(const Spec& spec, const Identity& identity);

// In the sandbox's mount namespace, which is still a copy of the host's.
Status TakeOtherTrees(const Spec& spec, HostTrees& trees);

}  // namespace stockade::jail

#endif  // STOCKADE_JAIL_HOST_TREES_H_
