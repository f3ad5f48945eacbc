// All that one sandbox sees as files: /workspace and /tmp in memory, the library, /dev/null, and
// the host mounts. It routes and never decides: what it cannot serve goes to the supervisor.
#ifndef STOCKADE_WORKER_FS_VFS_H_
#define STOCKADE_WORKER_FS_VFS_H_

#include <cstdint>
#include <mutex>
#include <vector>

#include "base/guest_path.h"
#include "wire/file_protocol.h"
#include "wire/mount_points.h"
#include "worker/fs/file_changes.h"
#include "worker/fs/library.h"
#include "worker/fs/memory_fs.h"

namespace stockade {

// Safe for several threads. No lock is held while the remote is called.
class Vfs final : public FileSystem {
 public:
  // `mounts` is the supervisor's MountTable::points(). `remote` must outlive this. Its Handle
  // blocks, and gives EINTR once the run is interrupted.
  Vfs(uint64_t quota, Library library, std::vector<MountPoint> mounts, FileSystem& remote);

  // Takes the other's files, and its open handles. Those of mounts need a remote that has them too.
  void CopyFrom(Vfs& other);

  // For the guest.
  FileReply Handle(const FileRequest& request) override;

  // For the sandbox's owner. Never calls the remote: what would go there gets EACCES.
  FileReply HandleLocally(const FileRequest& request);

  // Closes a handle without blocking. The remote hears of it before its next request.
  void Abandon(uint64_t handle);

  // What changed in /workspace and /tmp since the last call, through either entry point.
  FileChanges TakeChanges();

 private:
  // The low bits of a handle say which of these it came from.
  enum class Source : uint8_t { kMemory, kLibrary, kNull, kRemote };

  Source SourceOf(const GuestPath& path) const;
  FileReply Route(const FileRequest& request, bool remote_allowed);
  FileReply RouteChange(Source source, const FileRequest& request, bool remote_allowed);
  FileReply RouteRename(const FileRequest& request, bool remote_allowed);
  FileReply Ask(Source source, const FileRequest& request, bool remote_allowed);
  FileReply AskRemote(const FileRequest& request);

  const Library library_;
  const std::vector<MountPoint> mounts_;
  const std::vector<MountPoint> points_;  // The mounts, and the built-in places that they leave.
  FileSystem& remote_;

  std::mutex mutex_;  // Guards the rest.
  MemoryFs memory_;
  std::vector<uint64_t> abandoned_;
};

}  // namespace stockade

#endif  // STOCKADE_WORKER_FS_VFS_H_
