#include "cli/failure_exit.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/fd.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/terminal_filter.h"

namespace stockade {

int ReportFailure(const Failure& failure, bool json) {
  (void)WriteAll(STDERR_FILENO, Concat("stockade: ", EscapeForTerminal(failure.message), '\n'));
  if (json) {
    const Json error = Json::Object{{"code", NameOf(failure.code)}, {"message", failure.message}};
    const Json report = Json::Object{{"ok", false}, {"error", error}};
    (void)WriteAll(STDOUT_FILENO, EscapeJson(report.Dump()) + '\n');
  }
  return kFailureExit;
}

Result<int> ExitAfterWriteError(int error) {
  if (error == EPIPE) return 128 + SIGPIPE;
  errno = error;
  return ErrnoFailure(ErrorCode::kInternal, "cannot write the output");
}

}  // namespace stockade
