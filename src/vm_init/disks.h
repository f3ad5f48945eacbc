#ifndef STOCKADE_VM_INIT_DISKS_H_
#define STOCKADE_VM_INIT_DISKS_H_

#include "base/result.h"
#include "jail/spec.h"

namespace stockade::vm {

// Mounts each disk by its name, and makes the folders that the spec shows of the writable ones.
Status MountDisks(const jail::Spec& spec);

}  // namespace stockade::vm

#endif  // STOCKADE_VM_INIT_DISKS_H_
