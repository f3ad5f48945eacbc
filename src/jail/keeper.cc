#include "jail/keeper.h"

#include <poll.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "base/child_process.h"
#include "base/sys_jail.h"
#include "base/text.h"
#include "jail/cgroup.h"
#include "jail/confine.h"
#include "jail/host_trees.h"
#include "jail/identity.h"
#include "jail/kernel_files.h"
#include "jail/memory_guard.h"
#include "jail/metering.h"
#include "jail/mount_guard.h"
#include "jail/report.h"
#include "meter/gvisor_trace.h"

namespace stockade::jail {
namespace {

// When process 1 ends, the kernel kills all others in its namespace, and waits for them.
class FirstProcess {
 public:
  FirstProcess(pid_t id, const CgroupPaths& cgroup)
      : id_(id), handle_(sys::OpenProcess(id)), cgroup_(cgroup) {}
  ~FirstProcess() { End(); }

  const Fd& handle() const { return handle_; }

  // Returns its exit code, as a shell would give it.
  int End() {
    if (id_ == 0) return 0;
    kill(id_, SIGKILL);  // The number cannot be used again before the wait.
    KillCgroup(cgroup_);
    int status = 0;
    waitpid(std::exchange(id_, 0), &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }

 private:
  pid_t id_;
  Fd handle_;
  const CgroupPaths& cgroup_;
};

bool Traces(const Spec& spec) { return spec.runtime && spec.counting != Counting::kOff; }

Status BecomeAgent(const Spec& spec, const Cgroup& cgroup, const Identity& identity,
                   HostTrees trees, int keeper, int for_counters) {
  STOCKADE_CHECK(cgroup.Join());
  STOCKADE_TRY(const Fd packet_log, Confine(spec, identity, std::move(trees), keeper));
  if (Traces(spec)) {
    STOCKADE_TRY(const Fd listener, meter::ListenForTrace());
    if (!SendReport(keeper, Report::Kind::kTrace, {}, listener.get()))
      return Cannot("reach the keeper");
  }
  for_counters = fcntl(for_counters, F_DUPFD_CLOEXEC, kCountersDescriptor + 1);  // Out of the way.
  if (close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) != 0) {
    return Cannot("close descriptors");
  }
  if (packet_log.valid() && (dup2(packet_log.get(), kPacketLogDescriptor) < 0 ||
                             fcntl(kPacketLogDescriptor, F_SETFD, 0) != 0)) {
    return Cannot("hand the packet log to the agent");
  }
  if (!spec.runtime && dup2(for_counters, kCountersDescriptor) < 0)
    return Cannot("pass a descriptor");
  std::vector<char*> arguments = Pointers(spec.arguments);
  arguments.insert(arguments.begin(), const_cast<char*>(spec.program.c_str()));
  execve(spec.program.c_str(), arguments.data(), Pointers(spec.variables).data());
  return Cannot(Concat("start ", spec.program,
                       spec.runtime ? "" : " (if it is missing, install Stockade again)"));
}

// True if the supervisor has let go, or the other descriptor is ready, within the time.
bool AwaitEnd(int other, std::optional<Duration> time) {
  const auto milliseconds =
      time ? static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(*time).count()) : -1;
  std::array<pollfd, 2> ends = {{{kReportDescriptor, POLLIN, 0}, {other, POLLIN, 0}}};
  return TEMP_FAILURE_RETRY(poll(ends.data(), ends.size(), milliseconds)) != 0;
}

bool CountsTasks(const Spec& spec) { return spec.cgroup.pids.empty() && !spec.runtime; }

// Nothing counts the forks that an rlimit refuses, so a full table has to stand for them.
Duration CheckTasks(const Spec& spec, const Processes& processes) {
  if (processes.CountTasks() >= spec.tasks) SendReport(kReportDescriptor, Report::Kind::kTasksFull);
  return std::chrono::milliseconds(250);
}

// Runs each check when it is due, until the sandbox is to end.
void Guard(const Spec& spec, const FirstProcess& first, const Processes& processes, Fd scratch,
           MountGuard& mounts) {
  MemoryGuard memory(spec, processes, std::move(scratch));
  struct Check {
    std::function<Duration()> run;
    Instant due;
  };
  // Without a cgroup, polling is all that bounds a runtime too.
  const bool polls = !spec.runtime || spec.cgroup.memory.empty();
  std::vector<Check> checks = {{[&] { return polls ? memory.Check() : std::chrono::hours(1); }}};
  if (mounts.needed()) checks.push_back({[&] { return mounts.Check(processes); }});
  if (CountsTasks(spec)) checks.push_back({[&] { return CheckTasks(spec, processes); }});

  Duration wait = std::chrono::milliseconds(10);
  while (!AwaitEnd(first.handle().get(), wait)) {
    const Instant now = Clock().Now();
    for (Check& check : checks) {
      if (check.due <= now) check.due = now + check.run();
    }
    wait = std::ranges::min(checks, {}, &Check::due).due - now;
  }
}

// The agent starts nothing before this is done, and `socket` closed.
Status Meter(const Spec& spec, pid_t child, int from_child, const Fd& socket,
             meter::Counters& counters) {
  if (Traces(spec)) return StartTally(AwaitReport(from_child).descriptor);
  STOCKADE_TRY(counters, AttachWhenUp(spec, child, socket));
  return ReportCounters(counters);
}

Result<int> Run(const Spec& spec, Cgroup& cgroup, meter::Counters& counters) {
  STOCKADE_TRY(const Identity identity, Identity::Find(spec.user()));
  STOCKADE_TRY(HostTrees trees, TakeTreesAsRoot(spec, identity));
  STOCKADE_TRY(auto sockets, MakeReportSockets());
  auto& [ours, theirs] = sockets;
  STOCKADE_TRY(auto meter_sockets, MakeSocketPair());
  MountGuard mounts(spec);

  const pid_t child = cgroup.Clone(CLONE_NEWUSER | CLONE_NEWPID);
  if (child < 0) return NamespacesForbidden();
  if (child == 0) {
    ours = Fd();
    meter_sockets.first = Fd();
    SendFailure(BecomeAgent(spec, cgroup, identity, std::move(trees), theirs.get(),
                            meter_sockets.second.get())
                    .failure());
    _exit(1);
  }
  FirstProcess first(child, spec.cgroup);
  theirs = Fd();
  meter_sockets.second = Fd();
  trees.clear();
  if (!first.handle().valid()) return Cannot("open a pidfd");
  // Meanwhile the child makes its namespaces, and then waits.
  STOCKADE_CHECK(LimitCgroup(spec));
  STOCKADE_CHECK(identity.Map(child));
  // If the host itself runs out of memory, guests should be the first to go. The agent puts its
  // children higher still.
  WriteText(Concat("/proc/", child, "/oom_score_adj"), "500");
  SendReport(ours.get(), Report::Kind::kProceed);
  // A signal to a whole service should end the supervisor, and leave us to clear up after it.
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) (void)std::signal(signal, SIG_IGN);

  AwaitEnd(ours.get(), std::nullopt);
  std::optional<Report> scratch = TakeReport(ours.get());
  if (!scratch || scratch->kind != Report::Kind::kScratch) return first.End();  // It has said why.
  Fd proc = AwaitReport(ours.get()).descriptor;
  if (CountsTasks(spec)) {
    SendReport(kReportDescriptor, Report::Kind::kProc, Concat(child), proc.get());
  }
  STOCKADE_CHECK(Meter(spec, child, ours.get(), meter_sockets.first, counters));
  meter_sockets.first = Fd();
  Guard(spec, first, Processes(std::move(proc), child), std::move(scratch->descriptor), mounts);
  return first.End();
}

}  // namespace

int Keep(const Spec& spec) {
  Result<Cgroup> cgroup = Cgroup::Make(spec);
  meter::Counters counters;
  const Result<int> exit_code = cgroup.ok() ? Run(spec, *cgroup, counters) : cgroup.failure();
  if (!exit_code.ok()) SendFailure(exit_code.failure());
  if (const std::optional<CgroupCounts> counts = ReadCounts(spec.cgroup)) {
    SendReport(kReportDescriptor, Report::Kind::kCounts, counts->Dump());
  }
  RemoveCgroup(spec.cgroup);
  counters.Linger();
  return exit_code.ok() ? *exit_code : 1;
}

}  // namespace stockade::jail
