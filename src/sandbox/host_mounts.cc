// Every change goes the same way: resolve, check the rules, check the quota, be admitted, act.
#include "sandbox/host_mounts.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <utility>

#include "sandbox/host_mounts_io.h"

namespace stockade {

HostMounts::HostMounts(std::shared_ptr<const MountTable> table, uint64_t quota,
                       MountCallbacks callbacks)
    : table_(std::move(table)), callbacks_(std::move(callbacks)), quota_(quota) {}

FileReply HostMounts::Handle(const FileRequest& request) {
  if (request.offset > kMaxFileSize || request.size > kMaxFileSize) return FileError(EINVAL);
  if (request.UsesHandle()) return HandleOpenFile(request);
  switch (request.op) {
    case FileOp::kMkdir:
      return FileError(Mkdir(request));
    case FileOp::kUnlink:
    case FileOp::kRmdir:
      return FileError(Remove(request));
    case FileOp::kRename:
      return FileError(Rename(request));
    case FileOp::kSetTimes:
      return FileError(SetTimes(request));
    default:
      break;
  }
  FileReply reply = request.op == FileOp::kOpen ? Open(request) : Look(request);
  if (request.Changes()) return reply;
  return ShowMountPoints(table_->points(), request, std::move(reply));
}

void HostMounts::CloseAll() {
  while (!open_files_.empty()) Close(open_files_.begin()->first);
}

Status HostMounts::InheritHandles(HostMounts& parent) {
  for (const auto& [handle, file] : parent.open_files_) {
    Fd copy(fcntl(file.fd.get(), F_DUPFD_CLOEXEC, 0));
    if (!copy.valid()) return ErrnoFailure(ErrorCode::kInternal, "cannot copy an open file");
    open_files_[handle] = {std::move(copy), file.id, file.path, file.readable, file.writable};
  }
  next_handle_ = parent.next_handle_;
  return {};
}

void HostMounts::AskAgain() {
  for (auto& [handle, file] : open_files_) file.admitted = false;
}

FileReply HostMounts::Look(const FileRequest& request) const {
  const bool follow = request.op != FileOp::kReadLink && !request.HasAny(FileRequest::kNoFollow);
  const HostPlace place = Resolve(request.path, follow, request.op != FileOp::kList).place;
  if (place.error != 0) return FileError(place.error);
  if (!place.exists) return FileError(ENOENT);
  if (request.op == FileOp::kList) return host_io::List(place, request);
  if (request.op == FileOp::kStat) return {.stat = host_io::ToFileStat(place.status)};
  std::optional<std::string> target = place.ReadLink();
  return target ? FileReply{.data = *std::move(target)} : FileError(errno);
}

int HostMounts::Mkdir(const FileRequest& request) {
  const Target target = Resolve(request.path, false);
  const HostPlace& place = target.place;
  if (place.error != 0) return place.error;
  if (place.exists || LeadsToMountPoint(table_->points(), request.path)) return EEXIST;
  if (const int error = CheckEntryChange(target)) return error;
  if (!quota_.Fits(MountQuota::kEntryCost)) return ENOSPC;
  if (const int error = Admit({"mkdir", request.path.text()})) return error;
  const mode_t rights = request.HasAny(FileRequest::kPrivate) ? 0700 : 0777;
  if (mkdirat(place.folder.get(), place.name.c_str(), rights) != 0) return errno;

  // If it is gone already, the charge falls on an id that nothing frees.
  const Fd made = place.Open(O_RDONLY | O_DIRECTORY);
  struct stat status{};
  if (made.valid() && fstat(made.get(), &status) == 0) {
    host_io::GiveToFolderOwner(made.get(), place);
  }
  quota_.Created(HostId::Of(status));
  return 0;
}

int HostMounts::Remove(const FileRequest& request) {
  const Target target = Resolve(request.path, false);
  const HostPlace& place = target.place;
  const bool as_folder = request.op == FileOp::kRmdir;
  if (place.error != 0) return place.error;
  if (!place.exists) return ENOENT;
  if (place.Is(S_IFDIR) != as_folder) return as_folder ? ENOTDIR : EISDIR;
  if (const int error = CheckEntryChange(target)) return error;
  if (const int error = Admit({"remove", request.path.text()})) return error;
  if (unlinkat(place.folder.get(), place.name.c_str(), as_folder ? AT_REMOVEDIR : 0) != 0) {
    return errno;
  }
  NoteRemoved(place.status);
  return 0;
}

int HostMounts::Rename(const FileRequest& request) {
  // The worker sends a rename with one end in its own files for the other end to be denied.
  if (!Covers(request.path) && IsScratch(request.path)) {
    const int error = Resolve(request.new_path, false).place.error;
    return error != 0 ? error : EXDEV;
  }
  const Target from = Resolve(request.path, false);
  if (from.place.error != 0) return from.place.error;
  if (!Covers(request.new_path) && IsScratch(request.new_path)) return EXDEV;
  const Target to = Resolve(request.new_path, false);
  if (to.place.error != 0) return to.place.error;
  if (from.mount != to.mount) return EXDEV;
  if (!from.place.exists) return ENOENT;
  if (const int error = CheckEntryChange(from)) return error;
  if (const int error = CheckEntryChange(to)) return error;
  if (const int error = Admit({"rename", from.path.text(), to.path.text()})) return error;
  if (renameat(from.place.folder.get(), from.place.name.c_str(), to.place.folder.get(),
               to.place.name.c_str()) != 0) {
    return errno;
  }
  if (to.place.exists && HostId::Of(to.place.status) != HostId::Of(from.place.status)) {
    NoteRemoved(to.place.status);
  }
  return 0;
}

int HostMounts::SetTimes(const FileRequest& request) const {
  const Target target = Resolve(request.path, !request.HasAny(FileRequest::kNoFollow));
  const HostPlace& place = target.place;
  if (place.error != 0) return place.error;
  if (!place.exists) return ENOENT;
  if (const int error = CheckContentChange(target)) return error;
  if (const int error = Admit({"set_times", request.path.text()})) return error;
  return host_io::ErrnoOf(utimensat(place.folder.get(), place.name.c_str(),
                                    host_io::ToTimes(request).data(), AT_SYMLINK_NOFOLLOW));
}

// `status` is from before the removal. A file that is still open keeps its space until Close.
void HostMounts::NoteRemoved(const struct stat& status) {
  const bool last_name = S_ISDIR(status.st_mode) || status.st_nlink <= 1;
  if (last_name && !IsOpen(HostId::Of(status))) quota_.Freed(HostId::Of(status));
}

}  // namespace stockade
