#include "worker/fs/vfs.h"

#include <cerrno>
#include <string_view>
#include <utility>

namespace stockade {
namespace {

constexpr std::string_view kNullPath = "/dev/null";
constexpr int kSourceBits = 2;

std::vector<MountPoint> WithBuiltInPoints(std::vector<MountPoint> points) {
  for (const std::string_view text : {kWorkspaceFolder, kTemporaryFolder, kNullPath}) {
    GuestPath path = *GuestPath::Parse(text);
    if (!FindMountPoint(points, path)) points.push_back({std::move(path), text == kNullPath});
  }
  return points;
}

FileReply HandleNull(const FileRequest& request) {
  const FileStat stat = FixedStat(kNullPath, FileType::kDevice);
  if (request.UsesHandle()) return {.stat = stat};
  if (request.op == FileOp::kList) return FileError(ENOTDIR);
  if (request.HasAll(FileRequest::kCreate | FileRequest::kExclusive)) return FileError(EEXIST);
  FileReply reply = LookAt(stat, request);
  if (reply.error == 0 && request.op == FileOp::kOpen) reply.handle = 1;
  return reply;
}

}  // namespace

Vfs::Vfs(uint64_t quota, Library library, std::vector<MountPoint> mounts, FileSystem& remote)
    : library_(library),
      mounts_(std::move(mounts)),
      points_(WithBuiltInPoints(mounts_)),
      remote_(remote),
      memory_(quota) {
  // A mount hides the folder made here for it, even if the mount is a file.
  for (const MountPoint& point : points_) {
    if (IsScratch(point.path)) memory_.Provide(point.path);
  }
}

void Vfs::CopyFrom(Vfs& other) {
  const std::scoped_lock lock(mutex_, other.mutex_);
  memory_ = other.memory_;
  abandoned_ = other.abandoned_;
}

FileReply Vfs::Handle(const FileRequest& request) { return Route(request, true); }

FileReply Vfs::HandleLocally(const FileRequest& request) { return Route(request, false); }

void Vfs::Abandon(uint64_t handle) { Route({.op = FileOp::kClose, .handle = handle}, false); }

FileChanges Vfs::TakeChanges() {
  const std::scoped_lock lock(mutex_);
  return memory_.TakeChanges();
}

// Whatever lies nowhere else counts as the library's, which holds its own ancestors too.
Vfs::Source Vfs::SourceOf(const GuestPath& path) const {
  if (FindMountPoint(mounts_, path)) return Source::kRemote;
  if (IsScratch(path)) return Source::kMemory;
  return path.text() == kNullPath ? Source::kNull : Source::kLibrary;
}

FileReply Vfs::Route(const FileRequest& request, bool remote_allowed) {
  if (request.UsesHandle()) {
    FileRequest inner = request;
    inner.handle >>= kSourceBits;
    if (inner.handle == 0) return FileError(EBADF);
    return Ask(static_cast<Source>(request.handle % (1 << kSourceBits)), inner, remote_allowed);
  }
  if (request.op == FileOp::kRename) return RouteRename(request, remote_allowed);

  const Source source = SourceOf(request.path);
  if (source == Source::kRemote) return Ask(source, request, remote_allowed);
  if (request.Changes()) return RouteChange(source, request, remote_allowed);

  FileReply reply = ShowMountPoints(points_, request, Ask(source, request, remote_allowed));
  // Programs probe for files all the time, so only an attempt to read counts as a denial.
  const bool reads = request.op == FileOp::kOpen || request.op == FileOp::kList;
  if (reads && reply.error == ENOENT && source == Source::kLibrary &&
      !Library::Covers(request.path)) {
    return Ask(Source::kRemote, request, remote_allowed);
  }
  return reply;
}

FileReply Vfs::RouteChange(Source source, const FileRequest& request, bool remote_allowed) {
  if (source == Source::kMemory) {
    const bool pinned = request.op == FileOp::kRmdir && LeadsToMountPoint(points_, request.path);
    return pinned ? FileError(EBUSY) : Ask(source, request, remote_allowed);
  }
  if (source == Source::kNull && request.op == FileOp::kOpen) {
    return Ask(source, request, remote_allowed);
  }
  // Making a path folder by folder starts with those that exist.
  if (request.op == FileOp::kMkdir && HandleLocally({.path = request.path}).error == 0) {
    return FileError(EEXIST);
  }
  return Ask(Source::kRemote, request, remote_allowed);
}

FileReply Vfs::RouteRename(const FileRequest& request, bool remote_allowed) {
  const Source from = SourceOf(request.path);
  const Source to = SourceOf(request.new_path);
  if (from == Source::kMemory && to == Source::kMemory) {
    if (LeadsToMountPoint(points_, request.path) || LeadsToMountPoint(points_, request.new_path)) {
      return FileError(EBUSY);
    }
    return Ask(Source::kMemory, request, remote_allowed);
  }
  if ((from == Source::kMemory && to == Source::kRemote) ||
      (from == Source::kRemote && to == Source::kMemory)) {
    return FileError(EXDEV);
  }
  return Ask(Source::kRemote, request, remote_allowed);
}

FileReply Vfs::Ask(Source source, const FileRequest& request, bool remote_allowed) {
  FileReply reply;
  switch (source) {
    case Source::kMemory: {
      const std::scoped_lock lock(mutex_);
      reply = memory_.Handle(request);
      break;
    }
    case Source::kLibrary:
      reply = library_.Handle(request);
      break;
    case Source::kNull:
      reply = HandleNull(request);
      break;
    case Source::kRemote:
      reply = remote_allowed ? AskRemote(request) : FileError(EACCES);
      if (request.op == FileOp::kClose && (!remote_allowed || reply.error == EINTR)) {
        const std::scoped_lock lock(mutex_);
        abandoned_.push_back(request.handle);
        return {};
      }
      break;
  }
  if (reply.handle != 0) reply.handle = reply.handle << kSourceBits | static_cast<uint64_t>(source);
  return reply;
}

FileReply Vfs::AskRemote(const FileRequest& request) {
  std::unique_lock lock(mutex_);
  while (!abandoned_.empty()) {
    const uint64_t handle = abandoned_.back();
    abandoned_.pop_back();
    lock.unlock();
    const int error = remote_.Handle({.op = FileOp::kClose, .handle = handle}).error;
    lock.lock();
    if (error == EINTR) {
      abandoned_.push_back(handle);
      return FileError(EINTR);
    }
  }
  lock.unlock();
  return remote_.Handle(request);
}

}  // namespace stockade
