// Keeps limits.disk for writable mounts, where the kernel offers no quota: it measures them, and
// ends the guest's processes whenever they have grown by more than the limit.
#ifndef STOCKADE_JAIL_MOUNT_GUARD_H_
#define STOCKADE_JAIL_MOUNT_GUARD_H_

#include <dirent.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "jail/processes.h"
#include "jail/spec.h"

namespace stockade::jail {

class MountGuard {
 public:
  // Must be made before the guest runs.
  explicit MountGuard(const Spec& spec);

  bool needed() const { return !mounts_.empty(); }
  // Measures only for a moment, so that no large mount holds up the keeper. Returns how long the
  // next call can wait.
  Duration Check(const Processes& processes);

 private:
  struct Mount {
    std::string path;
    uint64_t free = 0;  // Of its file system, when we last looked.
  };

  void WatchFreeSpace();
  void Begin();
  void Continue();
  void Count(int folder, const char* name, bool may_unlock = true);

  uint64_t limit_;
  WallTime started_;
  std::vector<Mount> mounts_;

  // The measure that is under way, or else the last one.
  std::vector<std::shared_ptr<DIR>> open_;
  std::set<std::pair<uint64_t, uint64_t>> seen_;  // Folders, and files with several names.
  uint64_t size_ = 0;
  uint64_t old_size_ = 0;  // The part of it that is in files from before the start.
  uint64_t taken_ = 0;     // What anyone has taken of the file systems since it began.
  Instant stale_at_;

  std::optional<uint64_t> allowed_;  // Known after the first measure.
  uint64_t ceiling_ = 0;  // Above `allowed_` after a kill, so that files can still be removed.
  bool killed_ = false;
};

}  // namespace stockade::jail

#endif  // STOCKADE_JAIL_MOUNT_GUARD_H_
