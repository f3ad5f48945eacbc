// What stockade-vm is told beside the spec. In that, the steps and the limits are for the inside of
// the VM, and the cgroups and `cpus` for the hypervisor. A kMount step there is a folder of the
// copies' disk, with its name as the source.
#ifndef STOCKADE_VM_ORDER_H_
#define STOCKADE_VM_ORDER_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace stockade::vm {

struct Order {
  static Result<Order> Parse(std::string_view text);
  std::string Dump() const;

  bool emulate = false;
  int64_t cpus = 1;
  uint64_t copies = 0;   // The room for the copies of mounts.
  std::string image;     // The folder of environment.image, if there is one.
  std::string terminal;  // Where progress is shown, if anywhere.
};

}  // namespace stockade::vm

#endif  // STOCKADE_VM_ORDER_H_
