// Resolving paths on the host: those of guests, which must stay beneath a folder, and those of the
// policy, whose way guests must not be able to bend.
#ifndef STOCKADE_SANDBOX_HOST_MOUNTS_PATHS_H_
#define STOCKADE_SANDBOX_HOST_MOUNTS_PATHS_H_

#include <sys/stat.h>

#include <compare>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "base/fd.h"

namespace stockade {

// A host file or folder, by whatever path it is reached.
struct HostId {
  dev_t device = 0;
  ino_t inode = 0;

  static HostId Of(const struct stat& status) { return {status.st_dev, status.st_ino}; }
  std::strong_ordering operator<=>(const HostId&) const = default;
};

// A name, which may not exist, in an open folder. Whatever acts on it must follow no link, because
// another sandbox may put one there at any moment.
struct HostPlace {
  int error = 0;  // EXDEV if a link leads out.
  Fd folder;
  struct stat folder_status{};
  std::string name;  // "." for the folder itself.
  bool exists = false;
  struct stat status{};

  bool Is(mode_t type) const { return exists && (status.st_mode & S_IFMT) == type; }
  // Opens the name itself, without blocking. Sets errno on failure.
  Fd Open(int flags) const;
  // Sets errno on failure.
  std::optional<std::string> ReadLink() const;
};

// openat2, confined to `folder`. Sets errno on failure.
Fd OpenBeneath(int folder, const std::string& path, int flags);

// Resolves a relative path without leaving `root`. `follow` applies to its last name.
HostPlace LocateBeneath(int root, std::string path, bool follow);

// Climbs from the place to the folder `top`. A climb that fails or misses it counts as a yes.
bool LiesInOneOf(const std::set<HostId>& folders, const HostPlace& place, HostId top);

// Every folder and link that resolving a host path passes, as far as they exist.
class HostWay {
 public:
  HostWay() = default;  // Leads nowhere.
  explicit HostWay(const std::string& path);

  // These go by folder and name, so they hold after the user's editor has replaced the file.
  bool EndsAt(const HostPlace& place) const;
  bool Passes(const HostPlace& place) const;

 private:
  using Entry = std::pair<HostId, std::string>;

  std::set<Entry> entries_;
  std::set<HostId> passed_;  // For file systems on which one entry has several spellings.
  Entry end_;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_HOST_MOUNTS_PATHS_H_
