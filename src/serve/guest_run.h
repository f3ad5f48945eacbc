#ifndef STOCKADE_SERVE_GUEST_RUN_H_
#define STOCKADE_SERVE_GUEST_RUN_H_

#include "base/task.h"
#include "sandbox/sandbox.h"

namespace stockade {

// Sets the request's tag and on_done. Cancelling the task cancels the run, and ends its on_output.
// The sandbox must outlive the task.
Task<Result<RunReport>> RunIn(Sandbox& sandbox, RunRequest request);

// The traceback, and the error too where the traceback lacks it, as after a time-out.
std::string FailureText(const RunReport& report);

}  // namespace stockade

#endif  // STOCKADE_SERVE_GUEST_RUN_H_
