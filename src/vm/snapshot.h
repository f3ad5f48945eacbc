// A VM that has booted and knows nothing else: no disk, no sandbox. Taking it is also the test of
// whether this host's KVM works.
#ifndef STOCKADE_VM_SNAPSHOT_H_
#define STOCKADE_VM_SNAPSHOT_H_

#include "base/result.h"
#include "jail/spec.h"
#include "vm/hypervisor.h"
#include "vm/kernel.h"
#include "vm/machine.h"
#include "vm/store.h"

namespace stockade::vm {

Result<Entry> ObtainSnapshot(const Store& store, const Hypervisor& hypervisor, const Kernel& kernel,
                             Shape shape);

// What the host allows the hypervisor of such a VM, without cgroups or a CPU quota.
jail::Spec HostLimits(Shape shape);

}  // namespace stockade::vm

#endif  // STOCKADE_VM_SNAPSHOT_H_
