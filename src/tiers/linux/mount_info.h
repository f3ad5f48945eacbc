// The host's mounts, as /proc/self/mountinfo lists them.
#ifndef STOCKADE_TIERS_LINUX_MOUNT_INFO_H_
#define STOCKADE_TIERS_LINUX_MOUNT_INFO_H_

#include <string>
#include <string_view>
#include <vector>

namespace stockade {

struct MountInfo {
  std::string root;  // The folder of the file system that is shown.
  std::string point;
  std::string type;
  std::string options;  // Those of the file system, between commas.
};

std::vector<MountInfo> ParseMountInfo(std::string_view text);

// What `path` is called where `folder`, which it is within, is called `other`.
std::string Rebase(std::string_view path, std::string_view folder, std::string_view other);

}  // namespace stockade

#endif  // STOCKADE_TIERS_LINUX_MOUNT_INFO_H_
