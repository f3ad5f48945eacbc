// Keeps limits where nothing outside can tell the guest's processes apart. The wall has a hard
// bound around each, but reaching that ends the whole sandbox; here only processes end.
#ifndef STOCKADE_AGENT_GUARD_H_
#define STOCKADE_AGENT_GUARD_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "agent/process_table.h"
#include "agent/uplink.h"
#include "base/json.h"

namespace stockade::agent {

class Guard {
 public:
  Guard(EventLoop& loop, Uplink& uplink) : uplink_(uplink), timer_(loop) {}

  // Reads the "guard" of Configure. Without one it does nothing.
  Status Configure(const Json& limits);
  // For a run that has failed: reports the limits that were met since the last check.
  void ExplainFailure();

 private:
  void Check();
  // Gives the room that is left.
  int64_t CheckMemory(const ProcessTable& table);
  void CheckDisk();
  void CheckKernelKills();
  void CheckTasks(const ProcessTable& table);
  int64_t ScratchBytes(bool in_own_memory) const;
  int64_t ExactMemory(const ProcessTable& table) const;
  void Report(int64_t& count);

  Uplink& uplink_;
  Timer timer_;
  bool own_kernel_ = false;  // Then what it counts is this sandbox alone.
  int64_t max_memory_ = 0;
  int64_t max_tasks_ = 0;
  std::optional<int64_t> max_disk_;
  std::set<std::string> mounts_;  // One at a scratch folder's path has a limit of its own.

  int64_t last_disk_ = 0;
  int64_t last_kernel_kills_ = 0;
  int64_t last_refused_ = 0;
  pid_t victim_ = 0;
  Instant killed_at_;
  int64_t memory_kills_ = 0;
  int64_t disk_kills_ = 0;
  int64_t tasks_full_ = 0;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_GUARD_H_
