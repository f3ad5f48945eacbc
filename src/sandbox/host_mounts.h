// Serves one sandbox's host mounts, and denies whatever else it is asked for. Requests come from a
// worker that may be hostile, and from the sandbox's owner; both get the same answers.
#ifndef STOCKADE_SANDBOX_HOST_MOUNTS_H_
#define STOCKADE_SANDBOX_HOST_MOUNTS_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "base/guest_path.h"
#include "sandbox/host_mounts_quota.h"
#include "sandbox/host_mounts_table.h"
#include "wire/file_protocol.h"

namespace stockade {

// Paths here are the guest's, and need not be UTF-8.
struct FileDenial {
  std::string path;
  std::string rule;     // "mounts", "mounts.write", "policy" or "audit.path".
  std::string message;  // Tells a model where it may read and write.
};

struct HostChange {
  std::string_view action;  // "write", "mkdir", "remove", "rename" or "set_times".
  std::string path;
  std::string new_path;  // For "rename".
};

// Both are called from within Handle, and must not call back into the HostMounts.
struct MountCallbacks {
  // The request then fails with EACCES or EROFS.
  std::function<void(const FileDenial&)> denied;
  // Asked before the change is tried, and once for all that is done through one handle. If it
  // returns false nothing changes, and the request fails with EPERM.
  std::function<bool(const HostChange&)> admit;
};

class HostMounts final : public FileSystem {
 public:
  static constexpr size_t kMaxHandles = 256;

  // `quota` bounds the bytes that this sandbox may add to all its writable mounts.
  HostMounts(std::shared_ptr<const MountTable> table, uint64_t quota, MountCallbacks callbacks);

  bool Covers(const GuestPath& path) const { return table_->Covers(path); }

  // Takes any request that DecodeFileRequest accepts.
  FileReply Handle(const FileRequest& request) override;

  // For a reset, or a worker's death. Handles are never used twice, and the quota stays spent.
  void CloseAll();
  // For a copy of a live interpreter, before any request: the same files under the same handles.
  Status InheritHandles(HostMounts& parent);
  // For a new run: the next change through each open handle needs `admit` again.
  void AskAgain();

 private:
  struct OpenFile {
    Fd fd;
    HostId id;
    GuestPath path;
    bool readable = false;
    bool writable = false;
    bool admitted = false;
  };

  // A request's path, with the mount that it lies in and the place that it leads to.
  struct Target {
    GuestPath path;
    size_t mount = 0;
    HostPlace place;
  };

  // Those that return an int give an errno, or 0.

  // The rules, in host_mounts_rules.cc. Each reports its own denial.
  int Deny(const GuestPath& path, std::string_view rule, std::string_view reason, int error) const;
  int DenyGuarded(const GuestPath& path, MountTable::Guard guard) const;
  Target Resolve(const GuestPath& path, bool follow, bool quiet = false) const;
  int CheckOpen(const Target& target) const;
  int CheckWritable(const Target& target) const;
  int CheckContentChange(const Target& target) const;
  int CheckEntryChange(const Target& target) const;
  int Admit(const HostChange& change) const;

  // Requests by path, in host_mounts.cc.
  FileReply Look(const FileRequest& request) const;
  int Mkdir(const FileRequest& request);
  int Remove(const FileRequest& request);
  int Rename(const FileRequest& request);
  int SetTimes(const FileRequest& request) const;
  void NoteRemoved(const struct stat& status);

  // Open files, in host_mounts_files.cc.
  FileReply Open(const FileRequest& request);
  int PrepareOpen(const Target& target, const FileRequest& request) const;
  FileReply OpenRegularFile(const Target& target, const FileRequest& request);
  FileReply HandleOpenFile(const FileRequest& request);
  FileReply Write(OpenFile& file, const FileRequest& request);
  int Truncate(OpenFile& file, uint64_t size);
  int PrepareWrite(OpenFile& file, const struct stat& status, uint64_t new_size) const;
  int AdmitOnce(OpenFile& file) const;
  void Close(uint64_t handle);
  bool IsOpen(HostId id) const;

  const std::shared_ptr<const MountTable> table_;
  const MountCallbacks callbacks_;

  MountQuota quota_;
  std::map<uint64_t, OpenFile> open_files_;
  uint64_t next_handle_ = 1;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_HOST_MOUNTS_H_
