#include "agent/file_server.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <utility>

#include "agent/folder.h"

namespace stockade::agent {
namespace {

constexpr size_t kMaxOpenFiles = 256;
constexpr uint64_t kSecond = 1'000'000'000;

FileReply Outcome(int result) { return FileError(result == 0 ? 0 : errno); }

FileType TypeOf(mode_t mode) {
  if (S_ISREG(mode)) return FileType::kFile;
  if (S_ISDIR(mode)) return FileType::kDirectory;
  return S_ISLNK(mode) ? FileType::kLink : FileType::kOther;
}

FileReply Stat(int at, const char* path, int flags) {
  struct stat about{};
  if (fstatat(at, path, &about, flags) != 0) return FileError(errno);
  const auto time = [](const timespec& when) {
    return when.tv_sec < 0 ? 0 : static_cast<uint64_t>(when.tv_sec) * kSecond + when.tv_nsec;
  };
  return {.stat = {TypeOf(about.st_mode), about.st_dev, about.st_ino, about.st_nlink,
                   static_cast<uint64_t>(about.st_size), time(about.st_atim), time(about.st_mtim),
                   time(about.st_ctim), (about.st_mode & S_IXUSR) != 0}};
}

std::array<timespec, 2> TimesOf(const FileRequest& request) {
  const auto time = [](std::optional<uint64_t> when) -> timespec {
    if (!when) return {0, UTIME_OMIT};
    return {static_cast<time_t>(*when / kSecond), static_cast<long>(*when % kSecond)};
  };
  return {time(request.accessed), time(request.modified)};
}

FileReply Read(int fd, const FileRequest& request) {
  FileReply reply{.data = std::string(request.size, '\0')};
  size_t size = 0;
  while (size < request.size) {
    const ssize_t count = pread(fd, &reply.data[size], request.size - size,
                                static_cast<off_t>(request.offset + size));
    if (count < 0) return FileError(errno);
    if (count == 0) break;
    size += static_cast<size_t>(count);
  }
  reply.data.resize(size);
  return reply;
}

FileReply Write(int fd, const FileRequest& request) {
  off_t offset = request.HasAny(FileRequest::kAppend) ? lseek(fd, 0, SEEK_END)
                                                      : static_cast<off_t>(request.offset);
  for (std::string_view rest = request.data; !rest.empty();) {
    const ssize_t count = pwrite(fd, rest.data(), rest.size(), offset);
    if (count < 0) return FileError(errno);
    rest.remove_prefix(static_cast<size_t>(count));
    offset += count;
  }
  return {.offset = static_cast<uint64_t>(offset)};
}

FileReply List(const FileRequest& request) {
  Folder folder(AT_FDCWD, request.path.text().c_str());
  if (!folder.valid()) return FileError(errno);
  FileReply reply;
  while (const dirent* entry = folder.Next()) {
    const FileType type = entry->d_type == DT_UNKNOWN
                              ? Stat(folder.fd(), entry->d_name, AT_SYMLINK_NOFOLLOW).stat.type
                              : TypeOf(DTTOIF(entry->d_type));
    reply.entries.push_back({entry->d_name, type, entry->d_ino});
    if (reply.entries.size() == 2 * kMaxListEntries) CutToPage(request, reply);
  }
  CutToPage(request, reply);
  return reply;
}

FileReply ReadLink(const char* path) {
  std::string target(GuestPath::kMaxSize, '\0');
  const ssize_t size = readlink(path, target.data(), target.size());
  if (size < 0) return FileError(errno);
  return {.data = target.substr(0, static_cast<size_t>(size))};
}

FileReply OnHandle(int fd, const FileRequest& request) {
  switch (request.op) {
    case FileOp::kRead:
      return Read(fd, request);
    case FileOp::kWrite:
      return Write(fd, request);
    case FileOp::kTruncate:
      return Outcome(ftruncate(fd, static_cast<off_t>(request.size)));
    case FileOp::kStat:
      return Stat(fd, "", AT_EMPTY_PATH);
    case FileOp::kSetTimes:
      return Outcome(futimens(fd, TimesOf(request).data()));
    default:
      return {};
  }
}

int OpenFlagsOf(const FileRequest& request) {
  // A pipe must not make the agent wait.
  int flags = O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
  if (request.HasAny(FileRequest::kWrite)) {
    flags |= request.HasAny(FileRequest::kRead) ? O_RDWR : O_WRONLY;
  }
  if (request.HasAny(FileRequest::kCreate)) flags |= O_CREAT;
  if (request.HasAny(FileRequest::kExclusive)) flags |= O_EXCL;
  if (request.HasAny(FileRequest::kTruncate)) flags |= O_TRUNC;
  if (request.HasAny(FileRequest::kDirectory)) flags |= O_DIRECTORY;
  if (request.HasAny(FileRequest::kNoFollow)) flags |= O_NOFOLLOW;
  return flags;
}

}  // namespace

FileReply FileServer::Handle(const FileRequest& request) {
  if (!request.UsesHandle()) {
    FileReply reply = OnPath(request);
    if (request.Changes() && reply.error == 0) changes_.Accept(request.path.text());
    return reply;
  }
  const auto found = files_.find(request.handle);
  if (found == files_.end()) return FileError(EBADF);
  FileReply reply = OnHandle(found->second.fd.get(), request);
  if (request.Changes()) changes_.Accept(found->second.path);
  if (request.op == FileOp::kClose) files_.erase(found);
  return reply;
}

FileReply FileServer::OnPath(const FileRequest& request) {
  const char* path = request.path.text().c_str();
  const int follow = request.HasAny(FileRequest::kNoFollow) ? AT_SYMLINK_NOFOLLOW : 0;
  switch (request.op) {
    case FileOp::kOpen:
      return Open(request);
    case FileOp::kStat:
      return Stat(AT_FDCWD, path, follow);
    case FileOp::kSetTimes:
      return Outcome(utimensat(AT_FDCWD, path, TimesOf(request).data(), follow));
    case FileOp::kList:
      return List(request);
    case FileOp::kMkdir:
      return Outcome(mkdir(path, 0777));
    case FileOp::kUnlink:
      return Outcome(unlink(path));
    case FileOp::kRmdir:
      return Outcome(rmdir(path));
    case FileOp::kRename:
      return Outcome(rename(path, request.new_path.text().c_str()));
    case FileOp::kReadLink:
      return ReadLink(path);
    default:
      return FileError(EINVAL);
  }
}

FileReply FileServer::Open(const FileRequest& request) {
  if (files_.size() == kMaxOpenFiles) return FileError(EMFILE);
  Fd file(open(request.path.text().c_str(), OpenFlagsOf(request), 0666));
  if (!file.valid()) return FileError(errno);
  FileReply reply = Stat(file.get(), "", AT_EMPTY_PATH);
  if (reply.error != 0 || reply.stat.type == FileType::kDirectory) return reply;
  // A link into /proc would open the agent's own memory.
  struct statfs mount{};
  if (reply.stat.type != FileType::kFile || fstatfs(file.get(), &mount) != 0 ||
      mount.f_type == PROC_SUPER_MAGIC) {
    return FileError(EACCES);
  }
  if (request.HasAny(FileRequest::kExecutable) && fchmod(file.get(), 0755) != 0) {
    return FileError(errno);
  }
  reply.handle = ++last_handle_;
  files_.emplace(reply.handle, OpenFile{std::move(file), request.path.text()});
  return reply;
}

}  // namespace stockade::agent
