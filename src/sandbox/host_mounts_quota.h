// Counts what one sandbox has added to the host's disks. It gets back only what it was charged
// for, so removing the user's own files earns it nothing.
#ifndef STOCKADE_SANDBOX_HOST_MOUNTS_QUOTA_H_
#define STOCKADE_SANDBOX_HOST_MOUNTS_QUOTA_H_

#include <cstdint>
#include <map>

#include "sandbox/host_mounts_paths.h"

namespace stockade {

class MountQuota {
 public:
  // What a new file or folder costs beside its data: one block of a usual file system.
  static constexpr uint64_t kEntryCost = 4096;

  explicit MountQuota(uint64_t limit) : left_(limit) {}

  bool Fits(uint64_t more) const { return more <= left_; }

  void Created(HostId id);
  void Resized(HostId id, uint64_t from, uint64_t to);
  // The file has no name left, and is not open.
  void Freed(HostId id);

 private:
  struct Charge {
    uint64_t entry = 0;
    uint64_t data = 0;
  };

  uint64_t Take(uint64_t amount);

  uint64_t left_;
  std::map<HostId, Charge> charges_;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_HOST_MOUNTS_QUOTA_H_
