// How a command ends when the fault is the caller's or Stockade's, not the guest's.
#ifndef STOCKADE_CLI_FAILURE_EXIT_H_
#define STOCKADE_CLI_FAILURE_EXIT_H_

#include "base/result.h"

namespace stockade {

inline constexpr int kFailureExit = 125;

// Prints the message on stderr and, with `json`, {"ok": false, "error": {"code", "message"}} on
// stdout. Returns kFailureExit.
int ReportFailure(const Failure& failure, bool json);

// The exit code after writing the output has failed with that errno. A reader that has left, such
// as `head`, is no failure, and gets the shell's code for SIGPIPE.
Result<int> ExitAfterWriteError(int error);

}  // namespace stockade

#endif  // STOCKADE_CLI_FAILURE_EXIT_H_
