// Finds the cgroups beneath which this process may make those of its sandboxes. They are always its
// own, so that whatever limits it also limits them.
#ifndef STOCKADE_TIERS_LINUX_OWN_CGROUPS_H_
#define STOCKADE_TIERS_LINUX_OWN_CGROUPS_H_

#include <string>
#include <string_view>

#include "jail/spec.h"

namespace stockade {

struct OwnCgroups {
  // In version 2 this may move the processes of our cgroup into a child of it.
  static OwnCgroups Claim();

  // The folders of a new sandbox.
  jail::CgroupPaths Child(std::string_view name) const;

  jail::CgroupPaths parents;
  std::string remedy;  // How to get the controllers that are missing.
};

// Where a process's cgroups are, from its `cgroup` and `mountinfo` in /proc, whether or not it may
// use them. Version 1 is chosen if any controller that we need is bound to it.
jail::CgroupPaths LocateCgroups(std::string_view membership, std::string_view mount_info);

}  // namespace stockade

#endif  // STOCKADE_TIERS_LINUX_OWN_CGROUPS_H_
