// The host's programs with which kernels and disks are made.
#ifndef STOCKADE_VM_TOOLS_H_
#define STOCKADE_VM_TOOLS_H_

#include <string>
#include <string_view>

#include "base/result.h"
#include "environment/host.h"

namespace stockade::vm {

// The first argument is a name, which is looked up on the PATH and in /usr/sbin. `remedy` is for
// when it is missing. Gives the output.
Result<std::string> RunTool(environment::Strings arguments, std::string_view remedy,
                            const environment::Context& context, const std::string& folder = "/");

}  // namespace stockade::vm

#endif  // STOCKADE_VM_TOOLS_H_
