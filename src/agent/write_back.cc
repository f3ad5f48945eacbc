#include "agent/write_back.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

namespace stockade::agent {

void WriteBack::Flush(Done done) {
  waiting_.push_back(std::move(done));
  if (!std::exchange(working_, true)) tasks_.Start(Work());
}

Task<Status> WriteBack::Work() {
  while (!waiting_.empty()) {
    const std::vector<Done> served = std::exchange(waiting_, {});
    std::vector<Change> changes = copies_.TakeChanges();
    // Removals come first, and a folder can go only after what was in it.
    std::reverse(changes.begin(), std::ranges::find_if(changes, [](const Change& change) {
                   return change.action != "remove";
                 }));
    std::optional<Refusal> refusal;
    for (const Change& change : changes) {
      const int error = co_await Carry(change);
      if (error != 0 && !refusal) refusal = {change.path, error};
    }
    if (!changes.empty()) uplink_.Send({MessageKind::kCopied});
    for (const Done& done : served) done(refusal);
  }
  working_ = false;
  co_return Status();
}

Task<int> WriteBack::Carry(const Change& change) {
  const Result<GuestPath> path = GuestPath::Parse(change.path);
  if (!path.ok()) co_return ENAMETOOLONG;
  if (change.action == "remove") co_return co_await Remove(*path);

  const bool is_folder = change.action == "mkdir";
  FileRequest request{.op = FileOp::kStat, .path = *path, .flags = FileRequest::kNoFollow};
  const FileReply there = co_await Ask(request);
  // The gate makes no link, so a new one stays in the copy, and the host loses what it replaced.
  if (change.action == "link" && there.error != 0) co_return 0;
  if (change.action == "link") co_return co_await Remove(*path);
  if (there.error == 0 && there.stat.type != (is_folder ? FileType::kDirectory : FileType::kFile)) {
    if (const int error = co_await Remove(*path)) co_return error;
  }
  if (is_folder) {
    request = {.op = FileOp::kMkdir, .path = *path};
    const FileReply made = co_await Ask(request);
    co_return made.error == EEXIST ? 0 : made.error;
  }
  const std::string stored = copies_.StoreOf(change.path);
  Fd file(open(stored.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!file.valid()) co_return errno == ENOENT ? 0 : errno;
  co_return co_await Write(*path, std::move(file));
}

Task<int> WriteBack::Remove(GuestPath path) {
  FileRequest request{.op = FileOp::kUnlink, .path = std::move(path)};
  FileReply reply = co_await Ask(request);
  request.op = FileOp::kRmdir;
  if (reply.error == EISDIR) reply = co_await Ask(request);
  co_return reply.error == ENOENT || reply.error == ENOTDIR ? 0 : reply.error;
}

// The size is set first, so that a file which the quota has no room for keeps its old bytes.
Task<int> WriteBack::Write(GuestPath path, Fd file) {
  struct stat about{};
  if (fstat(file.get(), &about) != 0 || !S_ISREG(about.st_mode)) co_return EINVAL;
  FileRequest request{.op = FileOp::kOpen,
                      .path = std::move(path),
                      .flags = FileRequest::kWrite | FileRequest::kCreate | FileRequest::kNoFollow |
                               (about.st_mode & S_IXUSR ? FileRequest::kExecutable : 0)};
  FileReply reply = co_await Ask(request);
  if (reply.error != 0) co_return reply.error;

  const uint64_t handle = reply.handle;
  request = {.op = FileOp::kTruncate, .handle = handle, .size = uint64_t(about.st_size)};
  reply = co_await Ask(request);
  for (off_t offset = 0; reply.error == 0 && offset < about.st_size;) {
    request = {.op = FileOp::kWrite, .handle = handle, .offset = uint64_t(offset)};
    request.data.resize(std::min<size_t>(kMaxFileData, about.st_size - offset));
    const ssize_t size = pread(file.get(), request.data.data(), request.data.size(), offset);
    if (size <= 0) break;  // It has shrunk, which is the next change.
    request.data.resize(static_cast<size_t>(size));
    offset += size;
    reply = co_await Ask(std::move(request));
  }
  request = {.op = FileOp::kSetTimes, .handle = handle};
  request.modified = uint64_t(about.st_mtim.tv_sec) * 1'000'000'000U + about.st_mtim.tv_nsec;
  if (reply.error == 0) co_await Ask(request);
  request = {.op = FileOp::kClose, .handle = handle};
  co_await Ask(request);
  co_return reply.error;
}

Task<FileReply> WriteBack::Ask(FileRequest request) {
  uplink_.Send({MessageKind::kFileRequest, 0, "", Encode(request)});
  while (!reply_) co_await answered_.Wait();
  co_return *std::exchange(reply_, std::nullopt);
}

Status WriteBack::OnReply(const Message& message) {
  STOCKADE_TRY(reply_, DecodeFileReply(message.body));
  answered_.Notify();
  return {};
}

}  // namespace stockade::agent
