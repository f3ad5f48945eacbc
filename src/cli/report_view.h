// How `run` and `exec` tell the user that a run has ended.
#ifndef STOCKADE_CLI_REPORT_VIEW_H_
#define STOCKADE_CLI_REPORT_VIEW_H_

#include "base/result.h"
#include "cli/console.h"
#include "cli/stop_signals.h"
#include "sandbox/run_report.h"

namespace stockade {

// The denials and the error, on stderr.
void ShowProblems(const RunReport& report, Console& console);

// Once all has been written. A signal, or a failure to write, counts before the guest's own code.
Result<int> ExitCodeOf(const Result<RunReport>& report, const StopSignals& signals,
                       const Console& console);

}  // namespace stockade

#endif  // STOCKADE_CLI_REPORT_VIEW_H_
