#ifndef STOCKADE_CLI_DOCTOR_COMMAND_H_
#define STOCKADE_CLI_DOCTOR_COMMAND_H_

#include "base/result.h"

namespace stockade {

// `stockade doctor`. Returns the exit code: 0 if every tier runs code, or 1.
Result<int> DoctorCommand(bool json);

}  // namespace stockade

#endif  // STOCKADE_CLI_DOCTOR_COMMAND_H_
