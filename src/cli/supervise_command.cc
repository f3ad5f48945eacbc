#include "cli/supervise_command.h"

#include <sys/socket.h>
#include <unistd.h>

#include <chrono>
#include <memory>

#include "base/event_loop.h"
#include "base/fd.h"
#include "base/text.h"
#include "cli/tiers.h"
#include "serve/operator_listener.h"
#include "serve/owner_session.h"

namespace stockade {
namespace {

// The socket alone is not enough: a child that the owner forked may hold it open. A parent-death
// signal would not do either, as it follows the thread that started us.
void StopWithParent(EventLoop& loop, Timer& timer, pid_t parent) {
  if (getppid() != parent) loop.Stop();
  timer.Set(std::chrono::seconds(1),
            [&loop, &timer, parent] { StopWithParent(loop, timer, parent); });
}

Status Supervise() {
  ucred owner{};
  socklen_t size = sizeof owner;
  if (getsockopt(STDIN_FILENO, SOL_SOCKET, SO_PEERCRED, &owner, &size) != 0) {
    return Failure{ErrorCode::kInvalid, "`supervise` is started by the SDK, not by hand"};
  }
  EventLoop loop;
  STOCKADE_TRY(const std::unique_ptr<Supervisor> supervisor, MakeSupervisor(loop));
  OperatorListener operators(loop, *supervisor, owner.pid);
  Status outcome;
  const OwnerSession session(loop, *supervisor, Fd(STDIN_FILENO), [&](Status status) {
    outcome = std::move(status);
    loop.Stop();
  });
  Timer watch(loop);
  loop.Post([&] { StopWithParent(loop, watch, owner.pid); });
  loop.Run();
  return outcome;
}

}  // namespace

int SuperviseCommand() {
  const Status status = Supervise();
  if (status.ok()) return 0;
  (void)WriteAll(STDERR_FILENO,
                 Concat("stockade: ", EscapeForTerminal(status.failure().message), "\n"));
  return 125;
}

}  // namespace stockade
