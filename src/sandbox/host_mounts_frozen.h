// Host files and whole folders that stay as they are, even inside a writable mount.
#ifndef STOCKADE_SANDBOX_HOST_MOUNTS_FROZEN_H_
#define STOCKADE_SANDBOX_HOST_MOUNTS_FROZEN_H_

#include <set>
#include <string>
#include <vector>

#include "sandbox/host_mounts_paths.h"

namespace stockade {

class FrozenPaths {
 public:
  FrozenPaths() = default;
  // The paths need not exist; then they cannot be made.
  explicit FrozenPaths(const std::vector<std::string>& paths);

  // Whether the place is one of them, leads to one, or lies in one that lies in the folder `mount`.
  bool Holds(const HostPlace& place, HostId mount) const;

  const std::vector<std::string>& paths() const { return paths_; }

 private:
  std::vector<std::string> paths_;
  std::vector<HostWay> ways_;
  std::set<HostId> ids_;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_HOST_MOUNTS_FROZEN_H_
