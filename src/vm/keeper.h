// The life of one sandbox's VM, from the cache to its end.
#ifndef STOCKADE_VM_KEEPER_H_
#define STOCKADE_VM_KEEPER_H_

#include <string>

#include "jail/spec.h"
#include "vm/order.h"

namespace stockade::vm {

// `init` is the path of stockade-init. Gives the exit code.
int Keep(const jail::Spec& spec, const Order& order, const std::string& init);

}  // namespace stockade::vm

#endif  // STOCKADE_VM_KEEPER_H_
