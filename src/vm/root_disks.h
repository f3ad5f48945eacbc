// Packs what a guest's root shows of the host into read-only disks. There are several, so that a
// change of packages or of Stockade does not pack the whole system again.
#ifndef STOCKADE_VM_ROOT_DISKS_H_
#define STOCKADE_VM_ROOT_DISKS_H_

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "jail/spec.h"
#include "vm/store.h"

namespace stockade::vm {

inline constexpr std::string_view kDiskFile = "disk";

// One for each of kRootDisks. The sources of the kBind steps become paths in the VM. `image` is the
// folder of environment.image, or empty.
Result<std::vector<Entry>> ObtainRootDisks(const Store& store, const std::string& image,
                                           std::vector<jail::Step>& steps);

}  // namespace stockade::vm

#endif  // STOCKADE_VM_ROOT_DISKS_H_
