#ifndef STOCKADE_CLI_CPUS_H_
#define STOCKADE_CLI_CPUS_H_

#include <cstddef>
#include <optional>
#include <string>

#include "base/result.h"

namespace stockade {

// A container's quota counts: more jobs than that would turn slowness into time-outs.
size_t UsableCpus();
// The value of --jobs, or else one for each CPU.
Result<size_t> JobsAtOnce(const std::optional<std::string>& typed);

}  // namespace stockade

#endif  // STOCKADE_CLI_CPUS_H_
