#include "tiers/linux/jail_handle.h"

#include <sys/mman.h>
#include <unistd.h>

#include <utility>

#include "base/text.h"
#include "jail/kernel_files.h"
#include "jail/report.h"

namespace stockade {

Result<JailHandle> JailHandle::Start(EventLoop& loop, const std::string& program,
                                     const jail::Spec& spec) {
  const Fd file(memfd_create("spec", MFD_CLOEXEC));
  if (!file.valid()) return ErrnoFailure(ErrorCode::kInternal, "cannot make a file in memory");
  STOCKADE_CHECK(WriteAll(file.get(), spec.Dump()));
  lseek(file.get(), 0, SEEK_SET);
  STOCKADE_TRY(auto sockets, jail::MakeReportSockets());

  JailHandle handle;
  STOCKADE_TRY(handle.agent_,
               FarEnd::Start(loop, {.name = "the agent",
                                    .arguments = {program},
                                    .more_descriptors = {file.get(), sockets.second.get()},
                                    .patient = spec.patient}));
  handle.reports_ = std::move(sockets.first);
  handle.cgroup_ = spec.cgroup;
  const jail::CgroupPaths& has = spec.cgroup;
  handle.has_cgroups_ = !(has.memory + has.pids + has.cpu + has.cpu_usage).empty();
  handle.max_tasks_ = spec.tasks;
  return handle;
}

const std::vector<std::string>& JailHandle::Controls() {
  TakeReports();
  return controls_;
}

const std::optional<Failure>& JailHandle::StartFailure() {
  TakeReports();
  return failure_;
}

bool JailHandle::CountsCalls() {
  TakeReports();
  return tally_ != nullptr || !counters_.empty();
}

HostUsage JailHandle::Measure() {
  // In this order, because the keeper reports the last counts before it removes the cgroups.
  if (const auto counts = has_cgroups_ ? jail::ReadCounts(cgroup_) : std::nullopt)
    counts_ = *counts;
  TakeReports();
  if (processes_ && processes_->CountTasks() >= max_tasks_) ++reported_.processes_refused;
  Figures figures = tally_ ? tally_->Read() : counters_.Read();
  if (counts_.cpu) {
    figures[Figure::kCpu] = {*counts_.cpu / std::chrono::milliseconds(1), Source::kCgroup};
  }
  if (counts_.memory) {
    figures[Figure::kMemory] = {static_cast<int64_t>(*counts_.memory), Source::kCgroup};
  }
  return {.cpu = counts_.cpu,
          .peak_memory = counts_.peak_memory,
          .memory_kills = counts_.memory_kills + reported_.memory_kills,
          .processes_refused = counts_.tasks_refused + reported_.processes_refused,
          .disk_kills = reported_.disk_kills,
          .figures = figures};
}

void JailHandle::Dismiss() {
  processes_.reset();
  counters_ = {};  // Before the keeper closes its own: the last to do so has to wait.
  reports_ = Fd();
}

bool JailHandle::Cleared() {
  if (!agent_->dead()) return false;
  if (jail::RemoveCgroup(cgroup_)) return true;
  jail::KillCgroup(cgroup_);
  return false;
}

void JailHandle::TakeReports() {
  using enum jail::Report::Kind;
  while (std::optional<jail::Report> report = jail::TakeReport(reports_.get())) {
    switch (report->kind) {
      case kEnd:
        return;
      case kControl:
        controls_.push_back(std::move(report->text));
        break;
      case kUnavailable:
      case kUnfit:
        if (failure_) break;  // The first is the cause.
        failure_ = {report->kind == kUnfit ? ErrorCode::kPolicy : ErrorCode::kTierUnavailable,
                    EscapeForTerminal(report->text)};
        break;
      case kMemoryKill:
        ++reported_.memory_kills;
        break;
      case kDiskKill:
        ++reported_.disk_kills;
        break;
      case kTasksFull:
        ++reported_.processes_refused;
        break;
      case kCounts:
        counts_ = jail::CgroupCounts::Parse(report->text);
        break;
      case kProc:
        processes_.emplace(std::move(report->descriptor),
                           static_cast<pid_t>(jail::LeadingNumber(report->text).value_or(0)));
        break;
      case kCounters:
        counters_ = meter::Counters::Receive(report->descriptor.get());
        break;
      case kTally:
        tally_ = meter::Tally::Map(report->descriptor);
        break;
      case kTrace:
      case kProceed:
      case kScratch:
        break;
    }
  }
}

}  // namespace stockade
