// The writable disks of one sandbox, as sparse files. Their size is the hard bound on what the VM
// can store on the host.
#ifndef STOCKADE_VM_BLANK_DISKS_H_
#define STOCKADE_VM_BLANK_DISKS_H_

#include <cstdint>
#include <string_view>

#include "base/result.h"
#include "vm/store.h"

namespace stockade::vm {

// Makes `name` in `place`: an empty ext4 with room for at least `room` bytes of files.
Status MakeBlankDisk(const Store& store, const Entry& place, std::string_view name, uint64_t room);

// One that init passes over, for a device that has no use.
Status MakeUnusedDisk(const Entry& place, std::string_view name);

}  // namespace stockade::vm

#endif  // STOCKADE_VM_BLANK_DISKS_H_
