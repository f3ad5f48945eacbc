// stockade-agent: the first process of a sandbox on a Linux tier. Descriptor 0 is the channel,
// and 3, if it is open, the packet filter's log. For 5 see AwaitCounters. With `--stdio` it writes
// the channel to 1.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <string_view>
#include <utility>

#include "agent/agent.h"
#include "base/text.h"

namespace {

// Without destructors: the kernel ends every process of the sandbox with this one.
[[noreturn]] void Exit(const stockade::Status& status) {
  if (!status.ok()) (void)stockade::WriteAll(STDERR_FILENO, status.failure().message + "\n");
  _exit(status.ok() ? 0 : 1);
}

// Whoever has given us this descriptor attaches counters once we are past our exec, and must have
// done so before we start anything. They come to us only where the host cannot read them.
stockade::meter::Counters AwaitCounters() {
  constexpr int kCounters = 5;
  if (fcntl(kCounters, F_GETFD) < 0) return {};
  const stockade::Fd socket(kCounters);
  (void)stockade::SendAll(kCounters, "!");
  return stockade::meter::Counters::Receive(kCounters);
}

}  // namespace

int main(int count, char** words) {
  using stockade::ErrorCode;
  using stockade::Fd;
  // As the first process it gets no signal from the guest, and all that it can signal is the guest.
  if (getpid() != 1) {
    Exit(stockade::Failure{ErrorCode::kInvalid,
                           "stockade-agent runs only as the first process of a sandbox"});
  }
  const std::string_view option = count > 1 ? words[1] : "";
  constexpr int kPacketLog = 3;
  Fd packet_log(fcntl(kPacketLog, F_SETFD, FD_CLOEXEC) == 0 ? kPacketLog : -1);
  stockade::meter::Counters counters = AwaitCounters();
  Fd oom_score(open("/proc/self/oom_score_adj", O_RDWR | O_CLOEXEC));
  // From here on the guest can neither trace it nor open its memory or descriptors.
  if (prctl(PR_SET_DUMPABLE, 0) != 0 || chdir("/workspace") != 0 ||
      signal(SIGPIPE, SIG_IGN) == SIG_ERR || signal(SIGCHLD, SIG_DFL) == SIG_ERR) {
    Exit(stockade::ErrnoFailure(ErrorCode::kInternal, "the agent cannot set itself up"));
  }
  umask(022);
  stockade::agent::Agent agent(Fd(STDIN_FILENO), Fd(option == "--stdio" ? STDOUT_FILENO : -1),
                               std::move(oom_score), std::move(packet_log), std::move(counters));
  Exit(agent.Serve());
}
