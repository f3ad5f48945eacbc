#include "sandbox/host_mounts_table.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <utility>

#include "base/text.h"

namespace stockade {
namespace {

std::string Describe(const MountSpec& spec) {
  return EscapeForTerminal(Concat("cannot mount ", spec.host, " at ", spec.guest.text()));
}

Failure Unfit(const MountSpec& spec, std::string_view reason) {
  return {ErrorCode::kPolicy, Concat(Describe(spec), ": ", reason)};
}

// True for a hard link to it, too.
bool IsFileAt(const std::string& path, const HostPlace& place) {
  struct stat status{};
  return place.exists && !path.empty() && stat(path.c_str(), &status) == 0 &&
         HostId::Of(status) == HostId::Of(place.status);
}

}  // namespace

Result<std::shared_ptr<const MountTable>> MountTable::Open(std::vector<MountSpec> specs,
                                                           ProtectedFiles protected_files,
                                                           FrozenPaths frozen) {
  MountTable table;
  table.frozen_ = std::move(frozen);
  for (const MountSpec& spec : specs) {
    STOCKADE_TRY(Root root, OpenRoot(spec));
    const MountPoint point{spec.guest, !root.file.empty()};
    for (const MountPoint& other : table.points_) {
      if (other.path == point.path || (other.is_file && other.path.Contains(point.path)) ||
          (point.is_file && point.path.Contains(other.path))) {
        return Unfit(spec, "it clashes with the mount at " + EscapeForTerminal(other.path.text()));
      }
    }
    table.points_.push_back(point);
    table.roots_.push_back(std::move(root));
  }
  if (!specs.empty()) {
    table.policy_way_ = HostWay(protected_files.policy);
    table.audit_way_ = HostWay(protected_files.audit_log);
    for (const std::string& path : protected_files.secrets) table.secret_ways_.emplace_back(path);
  }
  table.specs_ = std::move(specs);
  table.protected_ = std::move(protected_files);
  return std::make_shared<const MountTable>(std::move(table));
}

Result<MountTable::Root> MountTable::OpenRoot(const MountSpec& spec) {
  if (spec.guest.is_root()) return Unfit(spec, "choose a guest path below /, such as /data");
  std::array<char, PATH_MAX> resolved{};
  struct stat status{};
  if (realpath(spec.host.c_str(), resolved.data()) == nullptr ||
      stat(resolved.data(), &status) != 0) {
    return ErrnoFailure(ErrorCode::kPolicy, Describe(spec));
  }

  Root root{.id = HostId::Of(status), .way = HostWay(spec.host)};
  std::string folder = resolved.data();
  if (S_ISREG(status.st_mode)) {
    root.file = folder.substr(folder.rfind('/') + 1);
    folder.resize(folder.size() - root.file.size());
  } else if (!S_ISDIR(status.st_mode)) {
    return Unfit(spec, "it is neither a folder nor a regular file");
  }
  root.folder = Fd(open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!root.folder.valid()) return ErrnoFailure(ErrorCode::kPolicy, Describe(spec));

  if (OpenBeneath(root.folder.get(), ".", O_PATH).valid()) return root;
  if (errno != ENOSYS && errno != EPERM) return ErrnoFailure(ErrorCode::kPolicy, Describe(spec));
  return Failure{ErrorCode::kTierUnavailable,
                 Concat(Describe(spec),
                        ": mounts need the openat2 system call. Use Linux 5.6 or later and let "
                        "the container's seccomp profile allow it, or upload the files instead")};
}

HostPlace MountTable::Locate(size_t mount, const GuestPath& path, bool follow) const {
  const Root& root = roots_[mount];
  const std::string_view relative = path.RelativeTo(points_[mount].path);
  if (root.file.empty()) return LocateBeneath(root.folder.get(), std::string(relative), follow);

  // The folder of a mounted file is not mounted, so nothing else in it may be reached or made.
  if (!relative.empty()) return {.error = ENOTDIR};
  HostPlace place = LocateBeneath(root.folder.get(), root.file, false);
  if (place.error == 0 && !place.Is(S_IFREG)) return {.error = ENOENT};
  return place;
}

MountTable::Guard MountTable::GuardOfFile(const HostPlace& place) const {
  if (audit_way_.EndsAt(place) || IsFileAt(protected_.audit_log, place)) return Guard::kAuditLog;
  for (size_t i = 0; i < secret_ways_.size(); ++i) {
    if (secret_ways_[i].EndsAt(place) || IsFileAt(protected_.secrets[i], place)) {
      return Guard::kSecret;
    }
  }
  if (policy_way_.EndsAt(place) || IsFileAt(protected_.policy, place)) return Guard::kPolicy;
  return Guard::kNone;
}

// If a guest could move a link to where another mount's host path passes, the next sandbox would
// mount whatever that link leads to.
MountTable::Guard MountTable::GuardOfEntry(const HostPlace& place) const {
  if (const Guard guard = GuardOfFile(place); guard != Guard::kNone) return guard;
  if (audit_way_.Passes(place)) return Guard::kAuditLog;
  if (policy_way_.Passes(place)) return Guard::kPolicy;
  for (const HostWay& way : secret_ways_) {
    if (way.Passes(place)) return Guard::kSecret;
  }
  const auto passes = [&place](const Root& root) { return root.way.Passes(place); };
  return std::ranges::any_of(roots_, passes) ? Guard::kMount : Guard::kNone;
}

bool MountTable::IsInReadOnlyPart(size_t mount, const HostPlace& place) const {
  std::set<HostId> read_only;
  for (size_t i = 0; i < roots_.size(); ++i) {
    if (specs_[i].write || !points_[mount].path.Contains(points_[i].path)) continue;
    if (roots_[i].way.EndsAt(place)) return true;
    read_only.insert(roots_[i].id);
  }
  return !read_only.empty() && LiesInOneOf(read_only, place, roots_[mount].id);
}

bool MountTable::IsFrozen(size_t mount, const HostPlace& place) const {
  return frozen_.Holds(place, roots_[mount].id);
}

}  // namespace stockade
