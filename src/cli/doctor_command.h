#ifndef STOCKADE_CLI_DOCTOR_COMMAND_H_
#define STOCKADE_CLI_DOCTOR_COMMAND_H_

#include <string>
#include <vector>

#include "base/result.h"

namespace stockade {

struct DoctorOptions {
  std::vector<std::string> tiers;  // Empty for all.
  bool json = false;
};

// `stockade doctor`. Returns the exit code: 0 if the named tiers, or else the default ones, run
// code.
Result<int> DoctorCommand(const DoctorOptions& options);

}  // namespace stockade

#endif  // STOCKADE_CLI_DOCTOR_COMMAND_H_
