#include "vm/confined.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/sys_jail.h"
#include "base/text.h"
#include "jail/confine.h"
#include "jail/kernel_files.h"
#include "jail/report.h"

namespace stockade::vm {

using jail::Cannot;
using jail::Report;

FirstProcess::FirstProcess(pid_t id) : id_(id), handle_(sys::OpenProcess(id)) {}

std::string FirstProcess::End() {
  if (id_ == 0) return "ended";
  kill(id_, SIGKILL);  // The number cannot be used again before the wait.
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(id_, &status, 0));
  id_ = 0;
  if (WIFEXITED(status)) return Concat("exited with code ", WEXITSTATUS(status));
  const char* name = sigabbrev_np(WTERMSIG(status));
  return name != nullptr ? Concat("was killed by SIG", name) : "was killed";
}

Failure Execute(Program program, int& keep) {
  // All are copied out of the way first, so that putting one in place cannot overwrite another.
  const auto count = static_cast<int>(program.descriptors.size());
  const int above = std::max(count, jail::kCountersDescriptor + 1);
  keep = fcntl(keep, F_DUPFD_CLOEXEC, above);
  for (int& source : program.descriptors) source = fcntl(source, F_DUPFD_CLOEXEC, above);
  const int for_counters = fcntl(program.for_counters, F_DUPFD_CLOEXEC, above);
  if (close_range(0, ~0U, CLOSE_RANGE_CLOEXEC) != 0) return Cannot("close descriptors");
  for (int target = 0; target < count; ++target) {
    if (dup2(program.descriptors[target], target) < 0) return Cannot("pass a descriptor");
  }
  if (program.for_counters >= 0 && dup2(for_counters, jail::kCountersDescriptor) < 0) {
    return Cannot("pass a descriptor");
  }
  for (const int signal : {SIGPIPE, SIGHUP, SIGINT, SIGTERM, SIGXFSZ})
    (void)std::signal(signal, SIG_DFL);

  std::vector<char*> arguments;
  arguments.reserve(program.arguments.size() + 1);
  for (std::string& argument : program.arguments) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  execve(arguments[0], arguments.data(), &arguments.back());
  return Cannot("start " + program.arguments[0]);
}

Status AwaitExec(int socket) {
  for (;;) {
    Report report = jail::AwaitReport(socket);
    if (report.kind == Report::Kind::kEnd) return {};
    if (report.kind == Report::Kind::kUnfit) return Failure{ErrorCode::kPolicy, report.text};
    if (report.kind == Report::Kind::kUnavailable) {
      return Failure{ErrorCode::kTierUnavailable, report.text};
    }
  }
}

void ReportAndExit(int socket, const Failure& failure) {
  const bool unfit = failure.code == ErrorCode::kPolicy;
  jail::SendReport(socket, unfit ? Report::Kind::kUnfit : Report::Kind::kUnavailable,
                   failure.message);
  _exit(1);
}

Result<FirstProcess> StartConfined(const jail::Spec& spec, const jail::Identity& identity,
                                   jail::HostTrees trees, jail::Cgroup& cgroup, Program program,
                                   const std::function<Status(bool filtered)>& last) {
  STOCKADE_TRY(auto sockets, jail::MakeReportSockets());
  const pid_t id = cgroup.Clone(CLONE_NEWUSER | CLONE_NEWPID);
  if (id < 0) return jail::NamespacesForbidden();
  if (id == 0) {
    sockets.first = Fd();
    int parent = sockets.second.get();
    const auto become = [&]() -> Status {
      // The controls that it announces are not the sandbox's, so they go no further than to us.
      if (dup3(parent, jail::kReportDescriptor, O_CLOEXEC) < 0) return Cannot("pass a descriptor");
      STOCKADE_CHECK(cgroup.Join());
      STOCKADE_TRY(const Fd packet_log, jail::Confine(spec, identity, std::move(trees), parent));
      if (packet_log.valid()) program.descriptors.push_back(packet_log.get());
      if (last) STOCKADE_CHECK(last(packet_log.valid()));
      return Execute(std::move(program), parent);
    };
    const Failure failure = become().failure();
    ReportAndExit(parent, failure);
  }
  FirstProcess first(id);
  sockets.second = Fd();
  if (first.handle() < 0) return Cannot("open a pidfd");
  STOCKADE_CHECK(identity.Map(id));
  // If memory runs out, it should be among the first to go.
  jail::WriteText(Concat("/proc/", id, "/oom_score_adj"), "500");
  jail::SendReport(sockets.first.get(), Report::Kind::kProceed);
  STOCKADE_CHECK(AwaitExec(sockets.first.get()));
  return first;
}

}  // namespace stockade::vm
