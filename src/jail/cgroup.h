// One sandbox's cgroups, in version 1 or 2.
#ifndef STOCKADE_JAIL_CGROUP_H_
#define STOCKADE_JAIL_CGROUP_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/fd.h"
#include "base/result.h"
#include "jail/spec.h"

namespace stockade::jail {

inline constexpr std::string_view kCgroupPrefix = "stockade-box-";

// Holds a lock on each folder, by which a sweep tells it from an abandoned one.
class Cgroup {
 public:
  // Makes the folders, without limits.
  static Result<Cgroup> Make(const Spec& spec);

  // Like fork. The child must call Join before anything else.
  int Clone(uint64_t flags);
  Status Join() const;

 private:
  bool unified_ = false;
  bool born_inside_ = false;
  std::vector<Fd> folders_;
  std::vector<Fd> entrances_;
};

Status LimitCgroup(const Spec& spec);

struct CgroupCounts {
  static CgroupCounts Parse(std::string_view text);
  std::string Dump() const;

  std::optional<Duration> cpu;
  std::optional<uint64_t> peak_memory;
  std::optional<uint64_t> memory;  // As ReadHeldMemory gives it.
  uint64_t memory_kills = 0;
  uint64_t tasks_refused = 0;
};

// Null once the cgroups are gone.
std::optional<CgroupCounts> ReadCounts(const CgroupPaths& paths);
// What the kernel cannot drop: anonymous and shared memory, tmpfs files among it, and swap.
std::optional<uint64_t> ReadHeldMemory(const CgroupPaths& paths);

// For a sandbox whose process 1 has been killed: hastens the end of the others.
void KillCgroup(const CgroupPaths& paths);
// False while processes are left in one.
bool RemoveCgroup(const CgroupPaths& paths);
// Removes the abandoned sandboxes' folders beneath these.
void SweepCgroups(const CgroupPaths& parents);

}  // namespace stockade::jail

#endif  // STOCKADE_JAIL_CGROUP_H_
