#include "agent/shell.h"

#include <fcntl.h>

#include <charconv>
#include <csignal>

#include "agent/shell_text.h"
#include "base/text.h"

namespace stockade::agent {

Result<Command> Shell::Prepare(const Descriptors& descriptors) {
  std::string bash = commons_.settings.FindProgram("bash");
  if (bash.empty()) {
    return Failure{ErrorCode::kTierUnavailable,
                   "shell code needs bash, and there is none on the sandbox's PATH: install it, or "
                   "use python or javascript"};
  }
  if (!script_.valid()) {
    STOCKADE_TRY(script_, MakeMemoryFile());
    nothing_ = Fd(open("/dev/null", O_RDWR | O_CLOEXEC));
  }
  report_.clear();
  // Its folder makes the script's name short in error messages, and `dirname "$0"` a dot.
  return Command{.program = std::move(bash),
                 .arguments = {"bash", "main.sh"},
                 .descriptors = {{0, nothing_.get()},
                                 {1, nothing_.get()},
                                 {2, nothing_.get()},
                                 {240, descriptors.input},
                                 {241, descriptors.output},
                                 {242, descriptors.error},
                                 {243, descriptors.socket},
                                 {244, script_.get()}},
                 .folder = "/.stockade/shell"};
}

Status Shell::Deliver(Message order) {
  if (order.body.find('\0') != std::string::npos) {
    return Failure{ErrorCode::kInvalid, "shell code cannot hold a NUL"};
  }
  STOCKADE_TRY(const std::string inputs, AssignmentsOf(order.head));
  STOCKADE_CHECK(
      Refill(script_, Concat(state_.value_or(""), '\0', inputs, '\0', order.body, '\0')));
  state_.reset();
  begun_ = false;
  socket_->Write("\n");
  return {};
}

// Not SIGINT, which the code may have trapped. Before it has begun, the shell has no trap.
void Shell::Interrupt() {
  if (begun_ && pid() != 0) kill(pid(), SIGRTMAX);
}

Status Shell::OnData(std::string_view bytes) {
  for (size_t end = 0; (end = bytes.find('\0')) != std::string_view::npos;) {
    STOCKADE_CHECK(OnReport(std::exchange(report_, {}).append(bytes.substr(0, end))));
    bytes.remove_prefix(end + 1);
  }
  report_ += bytes;
  if (report_.size() <= kMaxMessageToGuest) return {};
  return Failure{ErrorCode::kProtocol, "a report is too large"};
}

Status Shell::OnReport(std::string_view report) {
  if (report == "B") {
    begun_ = true;
  } else if (report.starts_with('S')) {
    state_ = report.substr(1);
    begun_ = false;
  } else if (report.starts_with('E')) {
    std::from_chars(report.data() + 1, report.data() + report.size(), exit_code_);
    End({});
  } else {
    return Failure{ErrorCode::kProtocol, "a report is malformed"};
  }
  return {};
}

Ending Shell::OnExit(int status) {
  exit_code_ = ExitCodeOf(status);
  if (!state_) return {.crash = CrashOf("the shell", status)};
  *state_ += Concat("__stockade_status=", exit_code_, "\n");
  return {};
}

void Shell::Explain(Ending& ending) const {
  ending.head = OutcomeOf(exit_code_, error_tail(), commons_.calls.saw_denial()).Dump();
}

}  // namespace stockade::agent
