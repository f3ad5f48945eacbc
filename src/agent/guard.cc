#include "agent/guard.h"

#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <set>
#include <utility>

#include "base/text.h"

namespace stockade::agent {
namespace {

using std::chrono::milliseconds;

constexpr int64_t kBytesPerNanosecond = 4;  // More than a process can fill.
constexpr Duration kShortestWait = milliseconds(10);
constexpr Duration kLongestWait = milliseconds(200);
constexpr Duration kTimeToRelease = milliseconds(250);
// A guest that fills one folder should meet ENOSPC, and not be killed for a few files elsewhere.
constexpr int64_t kDiskSlack = int64_t{1} << 20U;

// A container shows its own cgroup, of either version.
int64_t ForksRefusedByCgroup() {
  return NumberAfter("max ", "/sys/fs/cgroup/pids.events") +
         NumberAfter("max ", "/sys/fs/cgroup/pids/pids.events");
}

}  // namespace

Status Guard::Configure(const Json& limits) {
  if (limits.is_null()) return {};
  max_memory_ = limits["memory"].IntegerOr(0);
  own_kernel_ = limits["rlimit"].IsTrue();
  if (const Json::Array* mounts = limits["mounts"].array()) {
    for (const Json& path : *mounts) mounts_.emplace(path.StringOr(""));
  }
  max_tasks_ = limits["tasks"].IntegerOr(0);
  if (const int64_t* disk = limits["disk"].integer()) max_disk_ = *disk + *disk / 16 + kDiskSlack;
  if (rlimit tasks{}; own_kernel_) {
    getrlimit(RLIMIT_NPROC, &tasks);
    tasks.rlim_cur = tasks.rlim_max = std::min(tasks.rlim_max, static_cast<rlim_t>(max_tasks_));
    if (setrlimit(RLIMIT_NPROC, &tasks) != 0) {
      return ErrnoFailure(ErrorCode::kInternal, "cannot limit processes");
    }
  }
  timer_.Set(kShortestWait, [this] { Check(); });
  return {};
}

void Guard::Check() {
  const ProcessTable table = ReadProcesses();
  Duration wait = kLongestWait;
  if (max_memory_ != 0) wait = Duration(CheckMemory(table) / kBytesPerNanosecond);
  if (max_disk_) CheckDisk();
  CheckKernelKills();
  CheckTasks(table);
  timer_.Set(std::clamp(wait, kShortestWait, kLongestWait), [this] { Check(); });
}

int64_t Guard::CheckMemory(const ProcessTable& table) {
  // This is quick, and never too little.
  int64_t use = 0;
  for (const auto& [pid, process] : table) use += process.resident;
  if (use > max_memory_) use = ExactMemory(table);
  if (use <= max_memory_ || table.empty()) return max_memory_ - use;

  // No other process should pay for the memory that the last is still giving back.
  if (Clock().Now() - killed_at_ < kTimeToRelease && table.contains(victim_)) return 0;
  const auto size = [](const auto& entry) { return entry.second.resident; };
  victim_ = std::ranges::max_element(table, {}, size)->first;
  killed_at_ = Clock().Now();
  Report(memory_kills_);
  kill(victim_, SIGKILL);
  return 0;
}

// Without the files that are mapped, and with what processes share counted once.
int64_t Guard::ExactMemory(const ProcessTable& table) const {
  if (access("/proc/self/smaps_rollup", F_OK) != 0) {
    // This is gVisor, whose figure is the sandbox's own, but includes its files in memory.
    return NumberAfter("AnonPages:", "/proc/meminfo") * 1024 - ScratchBytes(true);
  }
  int64_t use = 0;
  for (const auto& [pid, process] : table) {
    const std::string path = Concat("/proc/", pid, "/smaps_rollup");
    const int64_t share = NumberAfter("Pss_Anon:", path) + NumberAfter("Pss_Shmem:", path);
    use += share != 0 ? share * 1024 : process.resident;
  }
  return use;
}

void Guard::CheckDisk() {
  const int64_t use = ScratchBytes(false);
  // Above the limit, files can still be read and removed.
  if (use > std::exchange(last_disk_, use) && use > max_disk_) {
    Report(disk_kills_);
    kill(-1, SIGKILL);
    last_disk_ = INT64_MAX;  // The next run must not pay for a write that was under way.
  }
}

int64_t Guard::ScratchBytes(bool in_own_memory) const {
  std::set<dev_t> seen;
  int64_t bytes = 0;
  for (const char* path : {"/workspace", "/tmp", "/var/tmp", "/dev/shm", "/home/sandbox"}) {
    struct stat folder{};
    struct statfs system{};
    if (stat(path, &folder) != 0 || statfs(path, &system) != 0) continue;
    const bool is_own = system.f_type == TMPFS_MAGIC;
    // gVisor gives each folder of the host a number, though they share one file system there.
    if ((in_own_memory ? is_own : !mounts_.contains(path)) &&
        seen.insert(is_own ? folder.st_dev : 0).second) {
      bytes += static_cast<int64_t>((system.f_blocks - system.f_bfree) * system.f_bsize);
    }
  }
  return bytes;
}

void Guard::ExplainFailure() {
  if (max_tasks_ == 0) return;
  CheckKernelKills();
  CheckTasks(ReadProcesses());
}

// A process may reach the hard bound between two checks.
void Guard::CheckKernelKills() {
  const int64_t kills =
      own_kernel_ ? NumberAfter("\noom_kill ", "/proc/vmstat")
                  : NumberAfter("oom_kill ", "/sys/fs/cgroup/memory.events") +
                        NumberAfter("oom_kill ", "/sys/fs/cgroup/memory/memory.oom_control");
  if (kills > std::exchange(last_kernel_kills_, kills)) Report(memory_kills_);
}

// Nothing counts the forks that an rlimit refuses, so a full table has to stand for them.
void Guard::CheckTasks(const ProcessTable& table) {
  int64_t tasks = 1;
  for (const auto& [pid, process] : table) tasks += process.threads;
  const int64_t refused = ForksRefusedByCgroup();
  if (refused > std::exchange(last_refused_, refused) || tasks >= max_tasks_) Report(tasks_full_);
}

void Guard::Report(int64_t& count) {
  ++count;
  const Json counts =
      Json::Object{{"memory", memory_kills_}, {"disk", disk_kills_}, {"tasks", tasks_full_}};
  uplink_.Send({MessageKind::kGuarded, 0, counts.Dump()});
}

}  // namespace stockade::agent
