#include "serve/guest_files.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/random_name.h"
#include "base/text.h"
#include "base/waiting.h"
#include "wire/mount_points.h"

namespace stockade {
namespace {

constexpr size_t kRemovedAtOnce = 1000;

ErrorCode CodeOf(int error) {
  if (error == ENOENT) return ErrorCode::kNotFound;
  if (error == EEXIST) return ErrorCode::kExists;
  if (error == EACCES || error == EPERM || error == EROFS) return ErrorCode::kDenied;
  return error == ENOSPC || error == EDQUOT ? ErrorCode::kNoSpace : ErrorCode::kInvalid;
}

Result<FileReply> Checked(const GuestPath& path, Result<FileReply> reply) {
  if (!reply.ok() || reply->error == 0) return reply;
  return Failure{CodeOf(reply->error),
                 Concat(path.text(), ": ", std::generic_category().message(reply->error))};
}

// `path` is for the message.
Task<Result<FileReply>> Request(Sandbox& sandbox, GuestPath path, FileRequest request) {
  auto asking = Awaiting<Result<FileReply>>(
      [&sandbox, &request](auto done) { sandbox.File(std::move(request), std::move(done)); });
  co_return Checked(path, co_await asking);
}

Task<Result<FileReply>> RequestAt(Sandbox& sandbox, FileOp op, const GuestPath& path,
                                  uint32_t flags = 0, uint64_t size = 0) {
  return Request(sandbox, path, {.op = op, .path = path, .flags = flags, .size = size});
}

// Whatever stands in the way shows in the step that follows.
Task<Status> MakeParents(Sandbox& sandbox, GuestPath path) {
  const std::string& text = path.text();
  for (size_t end = 0; (end = text.find('/', end + 1)) != std::string::npos;) {
    STOCKADE_CO_TRY(const GuestPath parent, GuestPath::Parse(text.substr(0, end)));
    const Result<FileReply> found = co_await RequestAt(sandbox, FileOp::kStat, parent);
    if (found.ok() || found.failure().code != ErrorCode::kNotFound) continue;
    const Result<FileReply> made = co_await RequestAt(sandbox, FileOp::kMkdir, parent);
    // Another request may have made it meanwhile.
    if (!made.ok() && made.failure().code != ErrorCode::kExists) co_return made.failure();
  }
  co_return Status();
}

Task<Status> RemoveTree(Sandbox& sandbox, GuestPath path, FileType type) {
  for (bool more = type == FileType::kDirectory; more;) {
    STOCKADE_CO_TRY(const FileReply listed,
                    co_await ListGuestFolder(sandbox, path, kRemovedAtOnce));
    for (const FileEntry& entry : listed.entries) {
      STOCKADE_CO_TRY(GuestPath inner, path.Resolve(entry.name));
      STOCKADE_CO_CHECK(co_await RemoveTree(sandbox, std::move(inner), entry.type));
    }
    more = listed.more && !listed.entries.empty();
  }
  const FileOp op = type == FileType::kDirectory ? FileOp::kRmdir : FileOp::kUnlink;
  STOCKADE_CO_CHECK(co_await RequestAt(sandbox, op, path));
  co_return Status();
}

Task<Status> CopyFile(Sandbox& sandbox, GuestPath from, GuestPath to, bool executable) {
  STOCKADE_CO_TRY(const auto source, co_await GuestFile::Open(sandbox, std::move(from)));
  STOCKADE_CO_TRY(const auto copy, co_await GuestFile::Create(sandbox, std::move(to), executable));
  while (true) {
    STOCKADE_CO_TRY(const std::string bytes, co_await source->Read(kMaxFileData));
    if (bytes.empty()) co_return co_await copy->Close();
    STOCKADE_CO_CHECK(co_await copy->Write(bytes));
  }
}

// Through a third name, since two mounts may show one file, and a copy may not fit.
Task<Status> MoveByCopying(Sandbox& sandbox, GuestPath from, GuestPath to, bool executable) {
  STOCKADE_CO_TRY(const std::string name, RandomName(8));
  STOCKADE_CO_TRY(const GuestPath copy, GuestPath::Parse(Concat(to.text(), '.', name)));
  Status copied = co_await CopyFile(sandbox, from, copy, executable);
  if (copied.ok()) copied = co_await RemoveGuestPath(sandbox, from);
  if (!copied.ok()) {
    (void)co_await RemoveGuestPath(sandbox, copy);
    co_return copied;
  }
  const FileRequest request{.op = FileOp::kRename, .path = copy, .new_path = to};
  STOCKADE_CO_CHECK(co_await Request(sandbox, copy, request));
  co_return Status();
}

}  // namespace

Task<Result<std::shared_ptr<GuestFile>>> GuestFile::Open(Sandbox& sandbox, GuestPath path) {
  return OpenAs(sandbox, std::move(path), FileRequest::kRead);
}

Task<Result<std::shared_ptr<GuestFile>>> GuestFile::Create(Sandbox& sandbox, GuestPath path,
                                                           bool executable) {
  STOCKADE_CO_CHECK(co_await MakeParents(sandbox, path));
  co_return co_await OpenAs(sandbox, std::move(path),
                            FileRequest::kWrite | FileRequest::kCreate | FileRequest::kTruncate |
                                (executable ? FileRequest::kExecutable : 0));
}

// The callback holds the file, so that it is closed even if the task is cancelled meanwhile.
Task<Result<std::shared_ptr<GuestFile>>> GuestFile::OpenAs(Sandbox& sandbox, GuestPath path,
                                                           uint32_t flags) {
  const auto file = std::make_shared<GuestFile>(sandbox, path);
  auto opening = Awaiting<Result<FileReply>>([&](const auto& done) {
    sandbox.File({.op = FileOp::kOpen, .path = path, .flags = flags},
                 [file, done](const Result<FileReply>& reply) {
                   if (reply.ok()) file->handle_ = reply->handle;
                   done(reply);
                 });
  });
  STOCKADE_CO_TRY(const FileReply reply, Checked(path, co_await opening));
  if (reply.stat.type == FileType::kDirectory) {
    co_return Failure{ErrorCode::kInvalid, Concat(path.text(), ": it is a folder")};
  }
  file->size_ = reply.stat.size;
  co_return file;
}

GuestFile::~GuestFile() {
  if (handle_ == 0 || alive_.expired()) return;
  sandbox_.File({.op = FileOp::kClose, .handle = handle_}, [](const auto& /*reply*/) {});
}

Task<Result<FileReply>> GuestFile::Ask(FileOp op, uint64_t size, std::string data) {
  return Request(
      sandbox_, path_,
      {.op = op, .handle = handle_, .offset = offset_, .size = size, .data = std::move(data)});
}

Task<Result<std::string>> GuestFile::Read(size_t most) {
  std::string bytes;
  for (bool more = true; more && bytes.size() < most;) {
    const size_t size = std::min(most - bytes.size(), kMaxFileData);
    STOCKADE_CO_TRY(const FileReply reply, co_await Ask(FileOp::kRead, size, ""));
    bytes += reply.data;
    offset_ += reply.data.size();
    more = reply.data.size() == size;
  }
  co_return bytes;
}

Task<Status> GuestFile::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, kMaxFileData);
    STOCKADE_CO_CHECK(co_await Ask(FileOp::kWrite, 0, std::string(part)));
    offset_ += part.size();
    bytes.remove_prefix(part.size());
  }
  co_return Status();
}

Task<Status> GuestFile::Close() {
  auto closing = Ask(FileOp::kClose, 0, "");
  handle_ = 0;
  STOCKADE_CO_CHECK(co_await closing);
  co_return Status();
}

Task<Result<std::string>> ReadGuestFile(Sandbox& sandbox, GuestPath path, size_t limit) {
  STOCKADE_CO_TRY(const auto file, co_await GuestFile::Open(sandbox, path));
  if (file->size() <= limit) {
    STOCKADE_CO_TRY(std::string bytes, co_await file->Read(limit + 1));
    if (bytes.size() <= limit) co_return bytes;
  }
  co_return Failure{ErrorCode::kTooLarge, Concat(path.text(), ": it is larger than the ", limit,
                                                 " bytes that this reply can hold")};
}

Task<Status> WriteGuestFile(Sandbox& sandbox, GuestPath path, std::string_view bytes) {
  STOCKADE_CO_TRY(const auto file, co_await GuestFile::Create(sandbox, std::move(path)));
  STOCKADE_CO_CHECK(co_await file->Write(bytes));
  co_return co_await file->Close();
}

Task<Result<FileStat>> StatGuestPath(Sandbox& sandbox, GuestPath path, bool follow) {
  const uint32_t flags = follow ? 0 : FileRequest::kNoFollow;
  STOCKADE_CO_TRY(const FileReply reply, co_await RequestAt(sandbox, FileOp::kStat, path, flags));
  co_return reply.stat;
}

Task<Result<std::string>> ReadGuestLink(Sandbox& sandbox, GuestPath path) {
  STOCKADE_CO_TRY(FileReply reply, co_await RequestAt(sandbox, FileOp::kReadLink, path));
  co_return std::move(reply.data);
}

Task<Result<FileReply>> ListGuestFolder(Sandbox& sandbox, GuestPath path, size_t most) {
  co_return co_await RequestAt(sandbox, FileOp::kList, path, 0, most);
}

Task<Status> MakeGuestFolder(Sandbox& sandbox, GuestPath path) {
  STOCKADE_CO_CHECK(co_await MakeParents(sandbox, path));
  STOCKADE_CO_CHECK(co_await RequestAt(sandbox, FileOp::kMkdir, path));
  co_return Status();
}

Task<Status> MoveGuestPath(Sandbox& sandbox, GuestPath from, GuestPath to) {
  STOCKADE_CO_TRY(const FileStat found, co_await StatGuestPath(sandbox, from));
  STOCKADE_CO_CHECK(co_await MakeParents(sandbox, to));
  const FileRequest request{.op = FileOp::kRename, .path = from, .new_path = to};
  auto renaming =
      Awaiting<Result<FileReply>>([&](auto done) { sandbox.File(request, std::move(done)); });
  STOCKADE_CO_TRY(const FileReply reply, co_await renaming);
  if (reply.error == EXDEV && found.type == FileType::kFile) {
    co_return co_await MoveByCopying(sandbox, from, to, found.executable);
  }
  STOCKADE_CO_CHECK(Checked(from, reply));
  co_return Status();
}

Task<Status> RemoveGuestPath(Sandbox& sandbox, GuestPath path) {
  if (HoldsFileSystem(path, sandbox.profile()->policy)) {
    co_return Failure{ErrorCode::kInvalid,
                      Concat(path.text(),
                             ": it is, or holds, a mount or the sandbox's own folder; "
                             "nothing was removed")};
  }
  STOCKADE_CO_TRY(const FileStat found, co_await StatGuestPath(sandbox, path));
  co_return co_await RemoveTree(sandbox, std::move(path), found.type);
}

bool HoldsFileSystem(const GuestPath& path, const Policy& policy) {
  const auto is_inside = [&path](const Mount& mount) { return path.Contains(mount.guest); };
  return path.is_root() || path.text() == kWorkspaceFolder || path.text() == kTemporaryFolder ||
         std::ranges::any_of(policy.mounts, is_inside);
}

}  // namespace stockade
