#include "jail/cgroup.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <set>
#include <utility>

#include "base/sys_jail.h"
#include "base/text.h"
#include "jail/cpu_quota.h"
#include "jail/kernel_files.h"

namespace stockade::jail {
namespace {

constexpr uint64_t kKernelBytesPerInode = 1536;
constexpr uint64_t kMaxTasks = uint64_t{1} << 22U;  // The kernel takes no higher number.

std::set<std::string> FoldersOf(const CgroupPaths& paths) {
  std::set<std::string> folders = {paths.memory, paths.pids, paths.cpu, paths.cpu_usage};
  folders.erase("");
  return folders;
}

Status Set(const std::string& folder, std::string_view name, const auto& value) {
  const std::string path = Concat(folder, '/', name);
  if (!WriteText(path, Concat(value))) return Cannot(Concat("write ", path));
  return {};
}

bool Has(const std::string& folder, std::string_view name) {
  return access(Concat(folder, '/', name).c_str(), F_OK) == 0;
}

// The kernel charges scratch files to the cgroup, and a full disk must not be a memory kill. So
// this is only the outer bound, and MemoryGuard keeps the limit itself.
Status LimitMemory(const Spec& spec) {
  const std::string& folder = spec.cgroup.memory;
  const uint64_t bound = spec.memory + spec.disk + spec.inodes() * kKernelBytesPerInode;
  if (spec.cgroup.unified) {
    STOCKADE_CHECK(Set(folder, "memory.max", bound));
    return Has(folder, "memory.swap.max") ? Set(folder, "memory.swap.max", 0) : Status();
  }
  STOCKADE_CHECK(Set(folder, "memory.limit_in_bytes", bound));
  if (!Has(folder, "memory.memsw.limit_in_bytes")) return Set(folder, "memory.swappiness", 0);
  return Set(folder, "memory.memsw.limit_in_bytes", bound);
}

Status LimitCpu(const Spec& spec) {
  const std::string& folder = spec.cgroup.cpu;
  const auto [quota, period] = CpuQuota::For(spec.cpus);
  if (spec.cgroup.unified) {
    STOCKADE_CHECK(Set(folder, "cpu.max", Concat(quota, ' ', period)));
  } else {
    if (period != 100'000) STOCKADE_CHECK(Set(folder, "cpu.cfs_period_us", period));
    // Version 1 refuses a quota that is wider than an ancestor's, which then holds instead.
    if (!WriteText(folder + "/cpu.cfs_quota_us", Concat(quota)) && errno != EINVAL) {
      return Cannot(Concat("set a quota in ", folder));
    }
  }
  // Unused time may be spent in the next period, so that one busy thread at a whole CPU is not
  // stopped whenever the agent runs beside it.
  (void)Set(folder, spec.cgroup.unified ? "cpu.max.burst" : "cpu.cfs_burst_us", quota);
  return {};
}

// Another supervisor's sweep may remove the folder before it is locked.
Result<Fd> MakeLocked(const std::string& path) {
  for (int attempt = 0; attempt < 8; ++attempt) {
    if (mkdir(path.c_str(), 0700) != 0) break;
    Fd folder = OpenFolder(path);
    if (folder.valid() && flock(folder.get(), LOCK_EX) == 0 && Has(path, "cgroup.procs")) {
      return folder;
    }
  }
  return Cannot(Concat("make the cgroup ", path));
}

std::string Read(const std::string& folder, std::string_view name) {
  return folder.empty() ? "" : ReadText(Concat(folder, '/', name));
}

std::optional<uint64_t> HeldMemory(std::string_view stat, bool unified) {
  const std::optional<uint64_t> anonymous = Field(stat, unified ? "anon" : "rss");
  if (!anonymous) return std::nullopt;
  // In version 2 the sandbox has no swap.
  return *anonymous + Field(stat, "shmem").value_or(0) + Field(stat, "swap").value_or(0);
}

}  // namespace

Result<Cgroup> Cgroup::Make(const Spec& spec) {
  Cgroup cgroup;
  cgroup.unified_ = spec.cgroup.unified;
  for (const std::string& path : FoldersOf(spec.cgroup)) {
    STOCKADE_TRY(Fd folder, MakeLocked(path));
    // Moving one thread through `tasks` spares a wait of milliseconds for a global lock.
    Fd entrance(
        openat(folder.get(), cgroup.unified_ ? "cgroup.procs" : "tasks", O_WRONLY | O_CLOEXEC));
    if (!entrance.valid()) return Cannot(Concat("open the cgroup ", path));
    cgroup.folders_.push_back(std::move(folder));
    cgroup.entrances_.push_back(std::move(entrance));
  }
  return cgroup;
}

Status LimitCgroup(const Spec& spec) {
  if (!spec.cgroup.memory.empty()) STOCKADE_CHECK(LimitMemory(spec));
  if (!spec.cgroup.cpu.empty()) STOCKADE_CHECK(LimitCpu(spec));
  if (!spec.cgroup.pids.empty()) {
    STOCKADE_CHECK(Set(spec.cgroup.pids, "pids.max", std::min(spec.tasks, kMaxTasks)));
  }
  return {};
}

int Cgroup::Clone(uint64_t flags) {
  if (unified_ && !folders_.empty()) {
    const int child = sys::CloneInto(folders_.front().get(), flags);
    born_inside_ = child >= 0;
    if (born_inside_) return child;
  }
  return sys::Clone(flags);  // Containers often forbid clone3.
}

Status Cgroup::Join() const {
  if (born_inside_) return {};
  for (const Fd& entrance : entrances_) {
    if (write(entrance.get(), "0", 1) != 1) return Cannot("join the sandbox's cgroup");
  }
  return {};
}

std::string CgroupCounts::Dump() const {
  std::string text = Concat("kills ", memory_kills, "\nrefused ", tasks_refused);
  if (cpu) text += Concat("\ncpu ", cpu->count());
  if (peak_memory) text += Concat("\npeak ", *peak_memory);
  return text;
}

CgroupCounts CgroupCounts::Parse(std::string_view text) {
  CgroupCounts counts{.peak_memory = Field(text, "peak"),
                      .memory_kills = Field(text, "kills").value_or(0),
                      .tasks_refused = Field(text, "refused").value_or(0)};
  if (const auto cpu = Field(text, "cpu")) counts.cpu = Duration(*cpu);
  return counts;
}

std::optional<CgroupCounts> ReadCounts(const CgroupPaths& paths) {
  const bool v2 = paths.unified;
  CgroupCounts counts;
  const std::string cpu = Read(paths.cpu_usage, v2 ? "cpu.stat" : "cpuacct.usage");
  if (const auto used = v2 ? Field(cpu, "usage_usec") : LeadingNumber(cpu)) {
    counts.cpu = Duration(*used * (v2 ? 1000 : 1));
  }
  counts.tasks_refused = Field(Read(paths.pids, "pids.events"), "max").value_or(0);
  counts.memory_kills =
      Field(Read(paths.memory, v2 ? "memory.events" : "memory.oom_control"), "oom_kill")
          .value_or(0);

  const std::string stat = Read(paths.memory, "memory.stat");
  counts.memory = HeldMemory(stat, v2);
  const std::string peak = Read(paths.memory, v2 ? "memory.peak" : "memory.max_usage_in_bytes");
  if (const auto bytes = LeadingNumber(peak)) {
    // The kernel's peak includes the host's files that happened to be read into the cache.
    const uint64_t cache =
        Field(stat, "active_file").value_or(0) + Field(stat, "inactive_file").value_or(0);
    counts.peak_memory = *bytes - std::min(*bytes, cache);
  }
  // They are removed in this order, so if the first is still there, all readings are good.
  const std::set<std::string> folders = FoldersOf(paths);
  if (!folders.empty() && !Has(*folders.begin(), "cgroup.procs")) return std::nullopt;
  return counts;
}

std::optional<uint64_t> ReadHeldMemory(const CgroupPaths& paths) {
  return HeldMemory(Read(paths.memory, "memory.stat"), paths.unified);
}

// The PID namespace does the killing in version 1. Dying takes CPU time, so the quota goes.
void KillCgroup(const CgroupPaths& paths) {
  if (paths.unified && !paths.cpu_usage.empty()) (void)Set(paths.cpu_usage, "cgroup.kill", 1);
  if (paths.cpu.empty()) return;
  (void)(paths.unified ? Set(paths.cpu, "cpu.max", "max") : Set(paths.cpu, "cpu.cfs_quota_us", -1));
}

bool RemoveCgroup(const CgroupPaths& paths) {
  bool removed = true;
  for (const std::string& path : FoldersOf(paths)) {
    if (rmdir(path.c_str()) != 0 && errno == EBUSY) removed = false;
  }
  return removed;
}

void SweepCgroups(const CgroupPaths& parents) {
  for (const std::string& parent : FoldersOf(parents)) {
    for (const std::string& name : ListFolder(parent)) {
      if (!name.starts_with(kCgroupPrefix)) continue;
      const std::string path = Concat(parent, '/', name);
      const Fd folder = OpenFolder(path);
      if (folder.valid() && flock(folder.get(), LOCK_EX | LOCK_NB) == 0) rmdir(path.c_str());
    }
  }
}

}  // namespace stockade::jail
