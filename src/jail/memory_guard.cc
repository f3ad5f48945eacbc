#include "jail/memory_guard.h"

#include <sys/vfs.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <tuple>
#include <vector>

#include "jail/cgroup.h"
#include "jail/report.h"

namespace stockade::jail {
namespace {

using std::chrono::milliseconds;

// More than one CPU can fill, so that the next check comes before the limit can be passed.
constexpr double kBytesPerNanosecond = 4;
constexpr Duration kShortestWait = milliseconds(2);
constexpr Duration kShortestWaitAtRest = milliseconds(10);
constexpr Duration kLongestWait = milliseconds(250);
// A killed process takes a moment to give its memory back, and no other should pay for that.
constexpr Duration kTimeToRelease = milliseconds(250);
constexpr Duration kTimeForAgent = milliseconds(1000);

}  // namespace

Duration MemoryGuard::Check() {
  const uint64_t use = Measure();
  const uint64_t before = std::exchange(last_use_, use);
  if (use > spec_.memory) {
    if (victim_.empty() || use >= before) KillLargest();
    return kShortestWaitAtRest;
  }
  victim_.clear();
  const double room = static_cast<double>(spec_.memory - use);
  const Duration to_fill(static_cast<int64_t>(room / kBytesPerNanosecond / std::ceil(spec_.cpus)));
  return std::clamp(to_fill, use > before ? kShortestWait : kShortestWaitAtRest, kLongestWait);
}

uint64_t MemoryGuard::Measure() {
  if (spec_.cgroup.memory.empty()) return MeasureProcesses();
  // Files may come or go between the readings, and must not be taken for memory.
  const uint64_t files_before = ScratchBytes();
  const std::optional<uint64_t> held = ReadHeldMemory(spec_.cgroup);
  if (!held) return MeasureProcesses();
  return *held - std::min(*held, std::max(files_before, ScratchBytes()));
}

uint64_t MemoryGuard::MeasureProcesses() {
  const std::vector<Processes::Process> all = processes_.List();
  uint64_t use = 0;
  for (const Processes::Process& process : all) use += process.memory;
  if (use <= spec_.memory) return use;
  use = 0;
  for (const Processes::Process& process : all) use += processes_.ShareOf(process);
  return use;
}

uint64_t MemoryGuard::ScratchBytes() const {
  struct statfs status{};
  fstatfs(scratch_.get(), &status);
  return (status.f_blocks - status.f_bfree) * static_cast<uint64_t>(status.f_bsize);
}

void MemoryGuard::KillLargest() {
  const std::vector<Processes::Process> all = processes_.List();
  const Instant now = Clock().Now();
  const bool dying = std::ranges::count(all, victim_, &Processes::Process::name) != 0;
  if (all.empty() || (dying && now - killed_at_ < kTimeToRelease)) return;

  const auto rank = [](const Processes::Process& process) {
    return std::tuple(process.memory > 0, !process.is_agent, process.memory);
  };
  const Processes::Process& largest = *std::ranges::max_element(all, {}, rank);
  if (largest.is_agent && !victim_.empty() && now - killed_at_ < kTimeForAgent) return;
  SendReport(kReportDescriptor, Report::Kind::kMemoryKill);
  processes_.Kill(largest);
  victim_ = largest.name;
  killed_at_ = now;
}

}  // namespace stockade::jail
