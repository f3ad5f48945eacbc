// The microvm tier's share of `stockade image`: kernels, disks and snapshots.
#ifndef STOCKADE_CLI_VM_PARTS_H_
#define STOCKADE_CLI_VM_PARTS_H_

#include <string>
#include <vector>

#include "base/result.h"
#include "environment/environment.h"
#include "environment/store.h"
#include "policy/policy.h"

namespace stockade {

// Makes the kernel, the initramfs and the disks. Unlike a sandbox's start it looks at every file,
// and asks apt for a later kernel. It needs no hypervisor.
Result<std::vector<environment::Stored>> BuildVmParts(const Policy& policy,
                                                      const Environment& environment,
                                                      const std::string& runtime_folder);

// Their manifests have a "part", such as "kernel", and say what it is "about".
std::vector<environment::Stored> ListVmParts();
bool IsVmPart(const environment::Stored& stored);
// Returns whether it is gone. Running VMs keep what they have open.
Result<bool> RemoveVmPart(environment::Stored stored);

}  // namespace stockade

#endif  // STOCKADE_CLI_VM_PARTS_H_
