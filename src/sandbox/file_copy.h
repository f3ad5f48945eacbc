// Copies /workspace and /tmp from one cell to another, a piece at a time.
#ifndef STOCKADE_SANDBOX_FILE_COPY_H_
#define STOCKADE_SANDBOX_FILE_COPY_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "sandbox/seat.h"
#include "wire/file_protocol.h"
#include "wire/mount_points.h"

namespace stockade {

// Destroying it stops the copy. Both seats must outlive it.
class FileCopy : public std::enable_shared_from_this<FileCopy> {
 public:
  // What lies in a mount is not copied. Nor, between `twins`, is what both show of the host's, such
  // as a virtualenv in /tmp. `done` may destroy the copy and the seats.
  FileCopy(Seat& from, Seat& to, std::span<const MountPoint> mounts, bool twins,
           std::function<void(Status)> done)
      : from_(from), to_(to), mounts_(mounts), twins_(twins), done_(std::move(done)) {}

  void Start();
  // Closes the file that it was reading, if the copy ends early and its source goes on.
  void CloseSource();
  // Links, pipes, sockets and what cannot be read, which stay behind.
  const std::vector<std::string>& skipped() const { return skipped_; }

 private:
  using Then = std::function<void(FileReply)>;

  void Next();
  void EnterFolder();
  void NameUnlessThere();
  void List(const FileRequest& request);
  void CopyFile(const GuestPath& path);
  void CopyFrom(uint64_t offset);
  // `then` also gets the `expected` errors.
  void Ask(Seat& seat, const FileRequest& request, Then then, std::vector<int> expected = {});

  Seat& from_;
  Seat& to_;
  std::span<const MountPoint> mounts_;
  bool twins_;
  std::function<void(Status)> done_;

  std::vector<GuestPath> folders_;
  std::vector<GuestPath> files_;
  std::vector<GuestPath> others_;
  std::vector<std::string> skipped_;
  size_t found_ = 0;
  GuestPath current_;
  FileReply source_;  // The answers to opening the current file.
  FileReply target_;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_FILE_COPY_H_
