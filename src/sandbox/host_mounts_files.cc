// Opening host files, and what is done through their handles.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "sandbox/host_mounts.h"
#include "sandbox/host_mounts_io.h"

namespace stockade {
namespace {

constexpr int kMaxOpenAttempts = 8;

bool IsExclusive(const FileRequest& request) {
  return request.HasAll(FileRequest::kCreate | FileRequest::kExclusive);
}

// Whether opening is itself a change. Otherwise the first write through the handle is.
bool ChangesAtOnce(const HostPlace& place, const FileRequest& request) {
  return !place.exists || request.HasAny(FileRequest::kTruncate);
}

int AccessMode(const FileRequest& request) {
  if (!request.HasAny(FileRequest::kWrite | FileRequest::kTruncate)) return O_RDONLY;
  return request.HasAny(FileRequest::kRead) ? O_RDWR : O_WRONLY;
}

}  // namespace

// Another process may make or replace the file between the checks and the opening. Then all is done
// again, so that what is opened is always what was checked.
FileReply HostMounts::Open(const FileRequest& request) {
  const bool follow = !request.HasAny(FileRequest::kNoFollow) && !IsExclusive(request);
  for (int attempt = 0; attempt < kMaxOpenAttempts; ++attempt) {
    const Target target = Resolve(request.path, follow);
    const HostPlace& place = target.place;
    if (place.error != 0) return FileError(place.error);
    if (place.exists && IsExclusive(request)) return FileError(EEXIST);
    if (place.Is(S_IFDIR)) {
      if (request.Changes()) return FileError(EISDIR);
      return {.stat = host_io::ToFileStat(place.status)};
    }
    if (const int error = PrepareOpen(target, request)) return FileError(error);
    FileReply reply = OpenRegularFile(target, request);
    if (reply.error != EAGAIN) return reply;
  }
  return FileError(EAGAIN);
}

int HostMounts::PrepareOpen(const Target& target, const FileRequest& request) const {
  const HostPlace& place = target.place;
  if (!place.exists && !request.HasAny(FileRequest::kCreate)) return ENOENT;
  if (request.HasAny(FileRequest::kDirectory)) return ENOTDIR;
  if (place.Is(S_IFLNK)) return ELOOP;

  if (!place.exists) {
    if (const int error = CheckEntryChange(target)) return error;
    if (!quota_.Fits(MountQuota::kEntryCost)) return ENOSPC;
  } else {
    if (const int error = CheckOpen(target)) return error;
    if (const int error = request.Changes() ? CheckContentChange(target) : 0) return error;
  }
  if (open_files_.size() >= kMaxHandles) return EMFILE;
  // However many sandboxes hold files open, the supervisor keeps descriptors for its other work.
  if (host_io::DescriptorsAreScarce(place.folder.get())) return ENFILE;
  return ChangesAtOnce(place, request) ? Admit({"write", target.path.text()}) : 0;
}

FileReply HostMounts::OpenRegularFile(const Target& target, const FileRequest& request) {
  const HostPlace& place = target.place;
  OpenFile file{.fd = place.Open(AccessMode(request) | (place.exists ? 0 : O_CREAT | O_EXCL)),
                .path = target.path,
                .readable = request.HasAny(FileRequest::kRead),
                .writable = request.HasAny(FileRequest::kWrite),
                .admitted = ChangesAtOnce(place, request)};
  if (!file.fd.valid()) return FileError(errno == EEXIST ? EAGAIN : errno);
  struct stat status{};
  if (fstat(file.fd.get(), &status) != 0) return FileError(errno);
  file.id = HostId::Of(status);

  if (!place.exists) {
    if (request.HasAny(FileRequest::kPrivate)) {
      status.st_mode &= ~mode_t{077};
      fchmod(file.fd.get(), status.st_mode & 0700);
    }
    host_io::GiveToFolderOwner(file.fd.get(), place);
    quota_.Created(file.id);
  } else if (file.id != HostId::Of(place.status) || !S_ISREG(status.st_mode)) {
    return FileError(EAGAIN);
  } else if (request.HasAny(FileRequest::kTruncate)) {
    if (const int error = Truncate(file, 0)) return FileError(error);
    status.st_size = 0;
  }
  if (file.writable && request.HasAny(FileRequest::kExecutable) && !(status.st_mode & S_IXUSR)) {
    if (const int error = AdmitOnce(file)) return FileError(error);
    fchmod(file.fd.get(), (status.st_mode & 0777) | ((status.st_mode & 0444) >> 2U));
  }
  open_files_.emplace(next_handle_, std::move(file));
  return {.handle = next_handle_++, .stat = host_io::ToFileStat(status)};
}

FileReply HostMounts::HandleOpenFile(const FileRequest& request) {
  const auto found = open_files_.find(request.handle);
  if (found == open_files_.end()) return FileError(EBADF);
  OpenFile& file = found->second;
  switch (request.op) {
    case FileOp::kRead:
      return file.readable ? host_io::Read(file.fd.get(), request) : FileError(EBADF);
    case FileOp::kWrite:
      return file.writable ? Write(file, request) : FileError(EBADF);
    case FileOp::kTruncate:
      return FileError(file.writable ? Truncate(file, request.size) : EINVAL);
    case FileOp::kSetTimes:
      // Only a handle for writing has passed the rules for changes.
      if (!file.writable) return FileError(EBADF);
      if (const int error = AdmitOnce(file)) return FileError(error);
      return FileError(host_io::ErrnoOf(futimens(file.fd.get(), host_io::ToTimes(request).data())));
    case FileOp::kClose:
      Close(request.handle);
      return {};
    default:
      break;
  }
  struct stat status{};
  if (fstat(file.fd.get(), &status) != 0) return FileError(errno);
  return {.stat = host_io::ToFileStat(status)};
}

FileReply HostMounts::Write(OpenFile& file, const FileRequest& request) {
  struct stat status{};
  if (fstat(file.fd.get(), &status) != 0) return FileError(errno);
  const auto size = static_cast<uint64_t>(status.st_size);
  const uint64_t offset = request.HasAny(FileRequest::kAppend) ? size : request.offset;
  if (request.data.empty()) return {.offset = offset};
  const uint64_t new_size = std::max(size, offset + request.data.size());
  if (const int error = PrepareWrite(file, status, new_size)) return FileError(error);
  // Charged even if the write fails, because a part of it may have landed.
  quota_.Resized(file.id, size, new_size);
  return host_io::Write(file.fd.get(), size, request);
}

int HostMounts::Truncate(OpenFile& file, uint64_t size) {
  struct stat status{};
  if (fstat(file.fd.get(), &status) != 0) return errno;
  if (const int error = PrepareWrite(file, status, size)) return error;
  if (ftruncate(file.fd.get(), static_cast<off_t>(size)) != 0) return errno;
  quota_.Resized(file.id, static_cast<uint64_t>(status.st_size), size);
  return 0;
}

int HostMounts::PrepareWrite(OpenFile& file, const struct stat& status, uint64_t new_size) const {
  const auto size = static_cast<uint64_t>(status.st_size);
  if (new_size > size && !quota_.Fits(new_size - size)) return ENOSPC;
  if (const int error = AdmitOnce(file)) return error;
  // The kernel drops these bits on a write by anyone but root.
  if ((status.st_mode & (S_ISUID | S_ISGID)) == 0 || geteuid() != 0) return 0;
  return host_io::ErrnoOf(fchmod(file.fd.get(), status.st_mode & 0777));
}

int HostMounts::AdmitOnce(OpenFile& file) const {
  if (file.admitted) return 0;
  const int error = Admit({"write", file.path.text()});
  file.admitted = error == 0;
  return error;
}

void HostMounts::Close(uint64_t handle) {
  const OpenFile file = std::move(open_files_.extract(handle).mapped());
  struct stat status{};
  if (fstat(file.fd.get(), &status) == 0 && status.st_nlink == 0) NoteRemoved(status);
}

bool HostMounts::IsOpen(HostId id) const {
  return std::ranges::any_of(open_files_, [id](const auto& open) { return open.second.id == id; });
}

}  // namespace stockade
