#include "tiers/linux/limits.h"

#include <sched.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace stockade {
namespace {

// What the agent and the idle runners need, which is no part of the guest's budget. Most of the
// threads are Node's.
constexpr uint64_t kRuntimeMemory = Mebibytes(32).bytes;
constexpr uint64_t kRuntimeTasks = 16;

Failure Unenforceable(Tier tier, std::string_view key, const OwnCgroups& cgroups) {
  return {ErrorCode::kTierUnavailable,
          Concat("the ", NameOf(tier), " tier cannot enforce limits.", key,
                 " here, because it has no cgroup for that. ", cgroups.remedy,
                 ". Or leave the limit out, and its default is approximated")};
}

}  // namespace

Result<std::vector<std::string>> PlanLimits(Tier tier, const Policy& policy,
                                            const OwnCgroups& cgroups, jail::Spec& spec) {
  const Limits& limits = policy.limits;
  const jail::CgroupPaths& has = cgroups.parents;
  if (limits.memory.stated && has.memory.empty()) return Unenforceable(tier, "memory", cgroups);
  if (limits.cpus.stated && has.cpu.empty()) return Unenforceable(tier, "cpus", cgroups);

  spec.memory = MemoryWithRunners(limits);
  spec.tasks = TasksWithRunners(limits);
  spec.cpus = limits.cpus.value;
  spec.disk = limits.disk.value.bytes;

  std::vector<std::string> controls = {has.memory.empty() ? "approximate_memory" : "cgroup_memory",
                                       has.cpu.empty() ? "approximate_cpus" : "cgroup_cpus",
                                       has.pids.empty() ? "rlimit_processes" : "cgroup_processes",
                                       "tmpfs_disk"};
  if (!has.memory.empty() || !has.cpu.empty() || !has.pids.empty()) {
    controls.emplace_back(has.unified ? "cgroup2" : "cgroup1");
  }
  if (std::ranges::any_of(policy.mounts, &Mount::write)) controls.emplace_back("polled_mount_disk");
  return controls;
}

uint64_t MemoryWithRunners(const Limits& limits) {
  return limits.memory.value.bytes + kRuntimeMemory;
}

uint64_t TasksWithRunners(const Limits& limits) {
  return static_cast<uint64_t>(limits.processes.value) + kRuntimeTasks;
}

// For each of the guest's tasks it may have a process and threads on the host, with their stacks
// and page tables.
void AddRoomForGvisor(jail::Spec& spec) {
  spec.memory += Mebibytes(128 + spec.tasks).bytes;
  spec.tasks = 256 + (4 * spec.tasks);
}

int64_t GuestCpuCount(const Limits& limits) {
  cpu_set_t set;
  const int available = sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : CPU_SETSIZE;
  return static_cast<int64_t>(std::clamp<double>(std::ceil(limits.cpus.value), 1, available));
}

}  // namespace stockade
