// The host's folders and files that a sandbox may reach, held open so that their paths are
// resolved once.
#ifndef STOCKADE_SANDBOX_HOST_MOUNTS_TABLE_H_
#define STOCKADE_SANDBOX_HOST_MOUNTS_TABLE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/guest_path.h"
#include "base/result.h"
#include "sandbox/host_mounts_frozen.h"
#include "sandbox/host_mounts_paths.h"
#include "wire/mount_points.h"

namespace stockade {

struct MountSpec {
  std::string host;  // An absolute path, of a folder or a regular file.
  GuestPath guest;
  bool write = false;
};

// Absolute host paths, or empty. The files need not exist yet.
struct ProtectedFiles {
  std::string policy;                // Cannot be changed.
  std::string audit_log;             // Cannot be changed or read.
  std::vector<std::string> secrets;  // Nor can these.
};

// Immutable, so sandboxes and threads may share it.
class MountTable {
 public:
  // Why a place is out of a guest's reach, although it lies in a mount.
  enum class Guard : uint8_t { kNone, kPolicy, kAuditLog, kSecret, kMount };

  // Fails with kPolicy for a host path that is missing or unfit, and with kTierUnavailable where
  // the kernel lacks openat2. With no mounts it makes no system call.
  static Result<std::shared_ptr<const MountTable>> Open(std::vector<MountSpec> specs,
                                                        ProtectedFiles protected_files,
                                                        FrozenPaths frozen = {});

  // What the worker needs to know. Both are in the order given to Open.
  const std::vector<MountPoint>& points() const { return points_; }
  const std::vector<MountSpec>& specs() const { return specs_; }

  const FrozenPaths& frozen() const { return frozen_; }

  // Whether `path` lies in a mount, so that the supervisor serves it rather than the worker.
  bool Covers(const GuestPath& path) const { return FindMountPoint(points_, path).has_value(); }

  // Resolves a path within that mount, and never leaves it. `follow` applies to the last name.
  HostPlace Locate(size_t mount, const GuestPath& path, bool follow) const;

  // Whether the place is the policy file, the audit log or a secret's file.
  Guard GuardOfFile(const HostPlace& place) const;
  // The same, or whether the place is on the way to one of them or to a mount's host path.
  Guard GuardOfEntry(const HostPlace& place) const;
  // Whether a link has led from `mount` into what a read-only mount inside it shows.
  bool IsInReadOnlyPart(size_t mount, const HostPlace& place) const;
  bool IsFrozen(size_t mount, const HostPlace& place) const;

 private:
  struct Root {
    Fd folder;         // The mounted folder, or the one that holds the mounted file.
    std::string file;  // That file's name.
    HostId id;
    HostWay way;
  };

  MountTable() = default;
  static Result<Root> OpenRoot(const MountSpec& spec);

  std::vector<MountSpec> specs_;
  std::vector<MountPoint> points_;
  std::vector<Root> roots_;
  FrozenPaths frozen_;
  ProtectedFiles protected_;
  HostWay policy_way_;
  HostWay audit_way_;
  std::vector<HostWay> secret_ways_;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_HOST_MOUNTS_TABLE_H_
