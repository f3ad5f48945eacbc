// Which hypervisor this host has.
#ifndef STOCKADE_VM_HYPERVISOR_H_
#define STOCKADE_VM_HYPERVISOR_H_

#include <string>

#include "base/clock.h"
#include "base/result.h"

namespace stockade::vm {

struct Hypervisor {
  // The one that STOCKADE_HYPERVISOR names; else QEMU if it is to emulate; else Firecracker if it
  // is on the PATH; else QEMU. It only looks at files.
  static Result<Hypervisor> Find(bool emulate);

  std::string name() const { return firecracker ? "Firecracker" : "QEMU"; }

  std::string program;
  std::string jailer;  // Firecracker's, if the caller is root.
  bool firecracker = false;
  bool emulated = false;
  Duration patience{};  // For a boot, and again for a start from the snapshot.
};

}  // namespace stockade::vm

#endif  // STOCKADE_VM_HYPERVISOR_H_
