// Runs a process to its end, with no input.
#ifndef STOCKADE_SERVER_SWEREX_COMPLETE_H_
#define STOCKADE_SERVER_SWEREX_COMPLETE_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "serve/guest_process.h"

namespace stockade::server::swerex {

struct Completed {
  std::array<std::string, 2> output;  // Standard output and error.
  int64_t exit_code = 0;
};

// `request` is as GuestProcess::Start takes it. Beyond limits.output it keeps the start, and says
// so.
Task<Result<Completed>> Complete(Sandbox& sandbox, Json request);
Task<Result<Completed>> CompleteCommand(Sandbox& sandbox, std::vector<std::string> argv);

}  // namespace stockade::server::swerex

#endif  // STOCKADE_SERVER_SWEREX_COMPLETE_H_
