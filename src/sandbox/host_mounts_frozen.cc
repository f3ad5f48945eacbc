#include "sandbox/host_mounts_frozen.h"

#include <algorithm>

namespace stockade {

FrozenPaths::FrozenPaths(const std::vector<std::string>& paths) : paths_(paths) {
  for (const std::string& path : paths) {
    ways_.emplace_back(path);
    if (struct stat status{}; stat(path.c_str(), &status) == 0) ids_.insert(HostId::Of(status));
  }
}

bool FrozenPaths::Holds(const HostPlace& place, HostId mount) const {
  if (std::ranges::any_of(ways_, [&place](const HostWay& way) { return way.Passes(place); })) {
    return true;
  }
  if (place.exists && HostId::Of(place.status) == mount) return ids_.contains(mount);
  return !ids_.empty() && LiesInOneOf(ids_, place, mount);
}

}  // namespace stockade
