// Keeps limits.memory apart from limits.disk, which a cgroup cannot: it measures what the guest
// holds beside its scratch files, and beyond the limit kills the largest process, the agent last.
#ifndef STOCKADE_JAIL_MEMORY_GUARD_H_
#define STOCKADE_JAIL_MEMORY_GUARD_H_

#include <cstdint>
#include <string>
#include <utility>

#include "base/clock.h"
#include "base/fd.h"
#include "jail/processes.h"
#include "jail/spec.h"

namespace stockade::jail {

class MemoryGuard {
 public:
  MemoryGuard(const Spec& spec, const Processes& processes, Fd scratch)
      : spec_(spec), processes_(processes), scratch_(std::move(scratch)) {}

  // Returns how long the next check can wait.
  Duration Check();

 private:
  uint64_t Measure();
  uint64_t MeasureProcesses();
  uint64_t ScratchBytes() const;
  void KillLargest();

  const Spec& spec_;
  const Processes& processes_;
  Fd scratch_;
  uint64_t last_use_ = 0;
  std::string victim_;
  Instant killed_at_;
};

}  // namespace stockade::jail

#endif  // STOCKADE_JAIL_MEMORY_GUARD_H_
