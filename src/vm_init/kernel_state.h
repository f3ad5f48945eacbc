// What init does to the VM's kernel.
#ifndef STOCKADE_VM_INIT_KERNEL_STATE_H_
#define STOCKADE_VM_INIT_KERNEL_STATE_H_

#include "base/fd.h"
#include "base/result.h"
#include "vm/link.h"

namespace stockade::vm {

// Loads the modules, and leaves the initramfs for a root that a jail can pivot away from. It gives
// the block driver, unloaded: a snapshot that has seen no disk can be restored with any.
Result<Fd> PrepareKernel();

Status LoadModule(const Fd& module);

// Reseeds the random generator, and sets the clock.
Status Refresh(const Freshness& freshness);

}  // namespace stockade::vm

#endif  // STOCKADE_VM_INIT_KERNEL_STATE_H_
