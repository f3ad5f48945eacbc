// A sandbox's files, for tasks. The sandbox must outlive them. A file's own error is kNotFound,
// kExists, kDenied, kNoSpace or kInvalid, and names its path.
#ifndef STOCKADE_SERVE_GUEST_FILES_H_
#define STOCKADE_SERVE_GUEST_FILES_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/task.h"
#include "sandbox/sandbox.h"

namespace stockade {

// Destroying it closes it, but only Close reports a failure.
class GuestFile {
 public:
  static Task<Result<std::shared_ptr<GuestFile>>> Open(Sandbox& sandbox, GuestPath path);
  // Makes it, and the folders above it, or empties it.
  static Task<Result<std::shared_ptr<GuestFile>>> Create(Sandbox& sandbox, GuestPath path,
                                                         bool executable = false);

  // Use those.
  GuestFile(Sandbox& sandbox, GuestPath path) : sandbox_(sandbox), path_(std::move(path)) {}
  GuestFile(const GuestFile&) = delete;
  GuestFile& operator=(const GuestFile&) = delete;
  ~GuestFile();

  // Each goes on where the last ended. A read is shorter only at the end.
  Task<Result<std::string>> Read(size_t most);
  Task<Status> Write(std::string_view bytes);
  void Seek(uint64_t offset) { offset_ = offset; }
  Task<Status> Close();

  const GuestPath& path() const { return path_; }
  uint64_t size() const { return size_; }  // When it was opened.

 private:
  static Task<Result<std::shared_ptr<GuestFile>>> OpenAs(Sandbox& sandbox, GuestPath path,
                                                         uint32_t flags);
  Task<Result<FileReply>> Ask(FileOp op, uint64_t size, std::string data);

  Sandbox& sandbox_;
  std::weak_ptr<const void> alive_ = sandbox_.lifetime();
  GuestPath path_;
  uint64_t handle_ = 0;
  uint64_t size_ = 0;
  uint64_t offset_ = 0;
};

// Fails with kTooLarge beyond `limit`.
Task<Result<std::string>> ReadGuestFile(Sandbox& sandbox, GuestPath path, size_t limit);
Task<Status> WriteGuestFile(Sandbox& sandbox, GuestPath path, std::string_view bytes);

// Of a link, the link's own, unless it is to `follow`.
Task<Result<FileStat>> StatGuestPath(Sandbox& sandbox, GuestPath path, bool follow = false);
Task<Result<std::string>> ReadGuestLink(Sandbox& sandbox, GuestPath path);
// The first entries. The reply's `more` says whether there are others.
Task<Result<FileReply>> ListGuestFolder(Sandbox& sandbox, GuestPath path, size_t most);
// With the folders above it.
Task<Status> MakeGuestFolder(Sandbox& sandbox, GuestPath path);
// Between file systems, only a regular file moves.
Task<Status> MoveGuestPath(Sandbox& sandbox, GuestPath from, GuestPath to);
// With all that is beneath it.
Task<Status> RemoveGuestPath(Sandbox& sandbox, GuestPath path);

// Such a folder can be emptied but never removed, so a walk would fail only after the damage.
bool HoldsFileSystem(const GuestPath& path, const Policy& policy);

}  // namespace stockade

#endif  // STOCKADE_SERVE_GUEST_FILES_H_
