#include "agent/host_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

namespace stockade::agent {
namespace {

uint32_t RightsOf(const Item& item) {
  return ((item.rights & S_IXUSR) != 0 ? FileRequest::kExecutable : 0) |
         ((item.rights & S_IROTH) == 0 ? FileRequest::kPrivate : 0);
}

}  // namespace

Task<int> HostFiles::MakeFolder(std::string path, Item item) {
  FileReply reply = co_await Ask(FileOp::kMkdir, path, RightsOf(item));
  if (reply.error != EEXIST) co_return reply.error;
  reply = co_await Ask(FileOp::kStat, path, FileRequest::kNoFollow);
  co_return reply.stat.type == FileType::kDirectory ? 0 : EEXIST;
}

Task<int> HostFiles::Rename(std::string from, std::string to) {
  const Result<GuestPath> path = GuestPath::Parse(from);
  const Result<GuestPath> new_path = GuestPath::Parse(to);
  if (!path.ok() || !new_path.ok()) co_return ENAMETOOLONG;
  const FileRequest request{.op = FileOp::kRename, .path = *path, .new_path = *new_path};
  const FileReply reply = co_await Ask(request);
  co_return reply.error;
}

Task<int> HostFiles::Remove(std::string path, bool folder) {
  const FileReply reply = co_await Ask(folder ? FileOp::kRmdir : FileOp::kUnlink, path);
  co_return reply.error == ENOENT ? 0 : reply.error;
}

Task<int> HostFiles::Write(std::string path, Item item, std::string source, bool replaced) {
  Fd file(open(source.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!source.empty() && !file.valid()) co_return errno;
  if (replaced) {
    const FileReply old = co_await Ask(FileOp::kStat, path, FileRequest::kNoFollow);
    // A mounted file cannot be removed, and is then written in place.
    if (old.error == 0 && old.stat.links > 1) co_await Remove(path, false);
  }
  const uint32_t flags = FileRequest::kWrite | FileRequest::kNoFollow | RightsOf(item) |
                         (file.valid() ? FileRequest::kCreate : 0);
  const FileReply opened = co_await Ask(FileOp::kOpen, path, flags);
  if (opened.error != 0) co_return opened.error;

  int error = 0;
  if (file.valid()) error = co_await Fill(opened.handle, item.size, std::move(file));
  FileRequest request{.op = FileOp::kSetTimes, .handle = opened.handle};
  request.modified = static_cast<uint64_t>(std::max<int64_t>(item.modified, 0));
  if (error == 0) co_await Ask(request);
  request = {.op = FileOp::kClose, .handle = opened.handle};
  co_await Ask(request);
  co_return error;
}

// The size is set first, so that a file which the quota has no room for keeps its old bytes.
Task<int> HostFiles::Fill(uint64_t handle, uint64_t size, Fd file) {
  FileRequest request{.op = FileOp::kTruncate, .handle = handle, .size = size};
  FileReply reply = co_await Ask(request);
  for (uint64_t offset = 0; reply.error == 0 && offset < size;) {
    request = {.op = FileOp::kWrite, .handle = handle, .offset = offset};
    request.data.resize(std::min<uint64_t>(kMaxFileData, size - offset));
    const ssize_t count =
        pread(file.get(), request.data.data(), request.data.size(), static_cast<off_t>(offset));
    if (count < 0) co_return errno;
    if (count == 0) break;  // It has shrunk, which is the next change.
    request.data.resize(static_cast<size_t>(count));
    offset += request.data.size();
    reply = co_await Ask(std::move(request));
  }
  co_return reply.error;
}

Task<FileReply> HostFiles::Ask(FileOp op, std::string path, uint32_t flags) {
  const Result<GuestPath> parsed = GuestPath::Parse(path);
  if (!parsed.ok()) co_return FileError(ENAMETOOLONG);
  const FileRequest request{.op = op, .path = *parsed, .flags = flags};
  co_return co_await Ask(request);
}

Task<FileReply> HostFiles::Ask(FileRequest request) {
  uplink_.Send({MessageKind::kFileRequest, 0, "", Encode(request)});
  while (!reply_) co_await answered_.Wait();
  co_return *std::exchange(reply_, std::nullopt);
}

Status HostFiles::OnReply(const Message& message) {
  STOCKADE_TRY(reply_, DecodeFileReply(message.body));
  answered_.Notify();
  return {};
}

}  // namespace stockade::agent
