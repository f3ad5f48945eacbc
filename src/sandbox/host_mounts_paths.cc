#include "sandbox/host_mounts_paths.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/sys.h"

namespace stockade {
namespace {

constexpr int kMaxLinks = 40;  // As in the kernel.

// Looks at one name in a folder that is already open.
HostPlace PlaceIn(Fd folder, std::string name) {
  if (!folder.valid()) return {.error = errno};
  HostPlace place{.folder = std::move(folder), .name = std::move(name)};
  if (fstat(place.folder.get(), &place.folder_status) != 0) return {.error = errno};
  place.exists =
      fstatat(place.folder.get(), place.name.c_str(), &place.status, AT_SYMLINK_NOFOLLOW) == 0;
  if (!place.exists && errno != ENOENT) return {.error = errno};
  return place;
}

Fd OpenFolder(int from, const std::string& path) {
  return Fd(openat(from, path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

}  // namespace

Fd HostPlace::Open(int flags) const {
  return OpenBeneath(folder.get(), name, flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
}

std::optional<std::string> HostPlace::ReadLink() const {
  std::array<char, PATH_MAX> target{};
  const ssize_t size = readlinkat(folder.get(), name.c_str(), target.data(), target.size());
  if (size < 0) return std::nullopt;
  return std::string(target.data(), static_cast<size_t>(size));
}

Fd OpenBeneath(int folder, const std::string& path, int flags) {
  const uint64_t mode = (flags & O_CREAT) != 0 ? 0666 : 0;
  int number = -1;
  // The kernel gives up on a path with ".." whenever anything on the host is renamed meanwhile.
  for (int attempt = 0; attempt < 64; ++attempt) {
    number = sys::OpenAt2(folder, path.c_str(), flags | O_CLOEXEC, mode,
                          RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS);
    if (number >= 0 || errno != EAGAIN) break;
  }
  return Fd(number);
}

// The kernel resolves all but the last name. A link there is followed here, because the rules must
// see the entry that a request would really change before it does.
HostPlace LocateBeneath(int root, std::string path, bool follow) {
  for (int links = 0; links <= kMaxLinks; ++links) {
    std::string folder = path.substr(0, path.rfind('/') + 1);
    std::string name = path.substr(folder.size());
    if (name.empty() || name == "." || name == "..") {
      folder = path;
      name = ".";
    }
    HostPlace place =
        PlaceIn(OpenBeneath(root, "./" + folder, O_PATH | O_DIRECTORY), std::move(name));
    if (!follow || !place.Is(S_IFLNK)) return place;
    const std::optional<std::string> target = place.ReadLink();
    if (!target) return {.error = errno};
    if (target->starts_with('/')) return {.error = EXDEV};
    path = folder + *target;
  }
  return {.error = ELOOP};
}

bool LiesInOneOf(const std::set<HostId>& folders, const HostPlace& place, HostId top) {
  std::string up = ".";
  for (struct stat status{}; fstatat(place.folder.get(), up.c_str(), &status, 0) == 0;
       up += "/..") {
    if (HostId::Of(status) == top) return false;
    if (folders.contains(HostId::Of(status))) break;
  }
  return true;
}

HostWay::HostWay(const std::string& path) {
  Fd folder = OpenFolder(AT_FDCWD, path.starts_with('/') ? "/" : ".");
  std::string rest = path;
  for (int links = 0; !rest.empty() && links <= kMaxLinks;) {
    const std::string name = rest.substr(0, rest.find('/'));
    rest.erase(0, name.size() + 1);
    if (name.empty() || name == ".") continue;
    HostPlace place = PlaceIn(std::move(folder), name);
    if (place.error != 0) return;
    end_ = {HostId::Of(place.folder_status), name};
    entries_.insert(end_);
    if (place.Is(S_IFDIR) || place.Is(S_IFLNK)) passed_.insert(HostId::Of(place.status));

    if (place.Is(S_IFLNK)) {
      ++links;
      rest.insert(0, place.ReadLink().value_or(".") + '/');
      folder = OpenFolder(place.folder.get(), rest.starts_with('/') ? "/" : ".");
    } else if (place.Is(S_IFDIR)) {
      folder = OpenFolder(place.folder.get(), name);
    } else {
      return;
    }
  }
}

bool HostWay::EndsAt(const HostPlace& place) const {
  return end_ == Entry(HostId::Of(place.folder_status), place.name);
}

bool HostWay::Passes(const HostPlace& place) const {
  return entries_.contains({HostId::Of(place.folder_status), place.name}) ||
         (place.exists && passed_.contains(HostId::Of(place.status)));
}

}  // namespace stockade
