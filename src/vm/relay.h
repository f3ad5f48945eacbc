#ifndef STOCKADE_VM_RELAY_H_
#define STOCKADE_VM_RELAY_H_

#include "base/result.h"
#include "vm/machine.h"

namespace stockade::vm {

// Passes bytes between the supervisor's channel and the VM's link, without looking at them, and
// says why that ended. It is kClosed if the supervisor has let go.
Failure Relay(int channel, Machine& machine);

}  // namespace stockade::vm

#endif  // STOCKADE_VM_RELAY_H_
