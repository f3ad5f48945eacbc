#include "mcp/keeper.h"

#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <ctime>
#include <utility>

#include "base/child_process.h"
#include "base/fd.h"
#include "base/text.h"

namespace stockade::mcp {
namespace {

constexpr int kLifeline = 3;

// Until the server ends, `watched` is readable or the limit passes. SIGCHLD is blocked outside the
// wait, so that none is missed.
void Await(const ChildProcess& server, int watched, const timespec* limit) {
  sigset_t none;
  sigemptyset(&none);
  pollfd entry{.fd = watched, .events = POLLIN};
  while (!server.HasEnded() && ppoll(&entry, 1, limit, &none) < 0) {
  }
}

std::string Run(std::vector<std::string> command) {
  (void)std::signal(SIGCHLD, [](int) {});
  sigset_t ended;
  sigemptyset(&ended);
  sigaddset(&ended, SIGCHLD);
  sigprocmask(SIG_BLOCK, &ended, nullptr);

  Result<ChildProcess> server = ChildProcess::Spawn(
      {.arguments = std::move(command), .descriptors = {0, 1, 2}, .inherit_environment = true});
  for (const int fd : {0, 1, 2}) close(fd);
  if (!server.ok()) return Concat("did not run (", server.failure().message, ')');
  Await(*server, kLifeline, nullptr);
  // The end of its input asks it to exit, so it gets a moment before each signal.
  constexpr timespec kGrace{.tv_sec = 1};
  for (const int signal : {SIGTERM, SIGKILL}) {
    Await(*server, -1, &kGrace);
    server->SignalGroup(signal);
  }
  return server->Reap();
}

}  // namespace

int Keep(std::vector<std::string> command) {
  if (const pid_t child = fork(); child != 0) return child < 0 ? 1 : 0;
  (void)SendAll(kLifeline, Run(std::move(command)));
  return 0;
}

}  // namespace stockade::mcp
