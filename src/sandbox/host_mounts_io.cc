#include "sandbox/host_mounts_io.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <tuple>

namespace stockade::host_io {
namespace {

constexpr uint64_t kSecond = 1'000'000'000;

uint64_t ToNanoseconds(const timespec& time) {
  if (time.tv_sec < 0) return 0;
  return static_cast<uint64_t>(time.tv_sec) * kSecond + static_cast<uint64_t>(time.tv_nsec);
}

timespec ToTimespec(std::optional<uint64_t> time) {
  if (!time) return {.tv_nsec = UTIME_OMIT};
  return {static_cast<time_t>(*time / kSecond), static_cast<long>(*time % kSecond)};
}

FileType TypeOf(mode_t mode) {
  if (S_ISREG(mode)) return FileType::kFile;
  if (S_ISDIR(mode)) return FileType::kDirectory;
  return S_ISLNK(mode) ? FileType::kLink : FileType::kOther;
}

FileType TypeOf(int folder, const dirent64& entry) {
  if (entry.d_type != DT_UNKNOWN) return TypeOf(DTTOIF(entry.d_type));
  struct stat status{};
  if (fstatat(folder, entry.d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) return FileType::kOther;
  return TypeOf(status.st_mode);
}

}  // namespace

FileStat ToFileStat(const struct stat& status) {
  return {.type = TypeOf(status.st_mode),
          .device = status.st_dev,
          .inode = status.st_ino,
          .links = status.st_nlink,
          .size = static_cast<uint64_t>(status.st_size),
          .accessed = ToNanoseconds(status.st_atim),
          .modified = ToNanoseconds(status.st_mtim),
          .changed = ToNanoseconds(status.st_ctim),
          .executable = (status.st_mode & S_IXUSR) != 0,
          .is_private = (status.st_mode & S_IROTH) == 0};
}

std::array<timespec, 2> ToTimes(const FileRequest& request) {
  return {ToTimespec(request.accessed), ToTimespec(request.modified)};
}

FileReply List(const HostPlace& place, const FileRequest& request) {
  if (!place.Is(S_IFDIR)) return FileError(ENOTDIR);
  const Fd folder = place.Open(O_RDONLY | O_DIRECTORY);
  if (!folder.valid()) return FileError(errno);

  FileReply reply;
  std::string beyond;  // Once a page is full, no name past this one can be on it.
  alignas(dirent64) std::array<char, size_t{32} << 10> buffer;
  for (size_t seen = 0; seen <= kMaxFolderEntries;) {
    const ssize_t size = getdents64(folder.get(), buffer.data(), buffer.size());
    if (size < 0) return FileError(errno);
    if (size == 0) {
      CutToPage(request, reply);
      return reply;
    }
    for (ssize_t offset = 0; offset < size;) {
      const auto& entry = *reinterpret_cast<const dirent64*>(buffer.data() + offset);
      offset += entry.d_reclen;
      const std::string_view name = entry.d_name;
      if (name == "." || name == ".." || name.size() > GuestPath::kMaxNameSize) continue;
      ++seen;
      if (name <= request.data || (reply.more && name > beyond)) continue;
      reply.entries.push_back({std::string(name), TypeOf(folder.get(), entry), entry.d_ino});
    }
    if (reply.entries.size() > 2 * PageSize(request)) {
      CutToPage(request, reply);
      beyond = reply.entries.back().name;
    }
  }
  return FileError(EOVERFLOW);
}

FileReply Read(int fd, const FileRequest& request) {
  FileReply reply;
  reply.data.resize(std::min(request.size, kMaxFileData));
  size_t done = 0;
  while (done < reply.data.size()) {
    const ssize_t count = pread(fd, &reply.data[done], reply.data.size() - done,
                                static_cast<off_t>(request.offset + done));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return FileError(errno);
    done += static_cast<size_t>(std::max<ssize_t>(count, 0));
  }
  reply.data.resize(done);
  return reply;
}

// The kernel does the appending, so that sandboxes that share a file lose none of its lines.
FileReply Write(int fd, uint64_t size, const FileRequest& request) {
  const bool appends = request.HasAny(FileRequest::kAppend);
  uint64_t offset = appends ? size : request.offset;
  for (std::string_view rest = request.data; !rest.empty();) {
    const iovec vector{const_cast<char*>(rest.data()), rest.size()};
    const ssize_t count =
        pwritev2(fd, &vector, 1, static_cast<off_t>(offset), appends ? RWF_APPEND : 0);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return FileError(count == 0 ? EIO : errno);
    rest.remove_prefix(static_cast<size_t>(count));
    offset += static_cast<uint64_t>(count);
  }
  return {.offset = offset};
}

void GiveToFolderOwner(int fd, const HostPlace& place) {
  if (geteuid() != 0) return;
  // Where this fails the file system chooses owners itself, as FAT and squashed NFS do.
  std::ignore = fchown(fd, place.folder_status.st_uid, place.folder_status.st_gid);
}

// The kernel hands out the lowest free number, so a high one means that the rest are taken.
bool DescriptorsAreScarce(int open_fd) {
  const Fd next(fcntl(open_fd, F_DUPFD_CLOEXEC, 0));
  rlimit limit{};
  return !next.valid() || getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
         static_cast<rlim_t>(next.get()) >= limit.rlim_cur / 4 * 3;
}

}  // namespace stockade::host_io
