// One request and one reply for every file operation. The worker asks the supervisor about host
// mounts in this form, and the supervisor asks the worker about the sandbox's own files.
#ifndef STOCKADE_WIRE_FILE_PROTOCOL_H_
#define STOCKADE_WIRE_FILE_PROTOCOL_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/guest_path.h"
#include "base/result.h"

namespace stockade {

inline constexpr size_t kMaxFileData = size_t{1} << 20;
inline constexpr size_t kMaxListEntries = 50'000;
// No offset or size is larger, so that their sums cannot overflow.
inline constexpr uint64_t kMaxFileSize = uint64_t{1} << 60;

enum class FileOp : uint8_t {
  // The request's fields, then the reply's.
  kOpen,      // path, flags -> handle, stat. A folder opens for reading only, and has no handle.
  kClose,     // handle
  kRead,      // handle, offset, size -> data, which is shorter only at the end of the file.
  kWrite,     // handle, offset or kAppend, data -> offset, just past the data. Writes all or fails.
  kTruncate,  // handle, size
  kStat,      // handle, or path and kNoFollow -> stat
  kSetTimes,  // handle, or path and kNoFollow; accessed, modified
  kList,      // path, data (a name to start after), size (a count, or 0 for many) -> entries, more
  kMkdir,     // path
  kUnlink,    // path
  kRmdir,     // path
  kRename,    // path, new_path
  kReadLink,  // path -> data
};

enum class FileType : uint8_t { kOther, kFile, kDirectory, kLink, kDevice };

// "file", "directory", "link" or "other".
std::string_view NameOf(FileType type);

struct FileRequest {
  static constexpr uint32_t kRead = 1;
  static constexpr uint32_t kWrite = 2;
  static constexpr uint32_t kCreate = 4;
  static constexpr uint32_t kExclusive = 8;
  static constexpr uint32_t kTruncate = 16;
  static constexpr uint32_t kDirectory = 32;
  static constexpr uint32_t kNoFollow = 64;
  static constexpr uint32_t kAppend = 128;
  static constexpr uint32_t kExecutable = 256;  // For kOpen.
  static constexpr uint32_t kPrivate = 512;     // What is made in a mount is for its owner alone.

  FileOp op = FileOp::kStat;
  uint64_t handle = 0;  // Handles are never 0, and stay below 2^53.
  GuestPath path;
  GuestPath new_path;
  uint32_t flags = 0;
  uint64_t offset = 0;
  uint64_t size = 0;
  std::optional<uint64_t> accessed;  // In nanoseconds since 1970.
  std::optional<uint64_t> modified;
  std::string data;

  bool HasAny(uint32_t mask) const { return (flags & mask) != 0; }
  bool HasAll(uint32_t mask) const { return (flags & mask) == mask; }
  // Whether `handle` says which file is meant, rather than `path`.
  bool UsesHandle() const;
  // Whether the request would change a file or a folder, or get a handle that can.
  bool Changes() const;

  bool operator==(const FileRequest&) const = default;
};

struct FileStat {
  FileType type = FileType::kOther;
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t links = 1;
  uint64_t size = 0;
  uint64_t accessed = 0;  // In nanoseconds since 1970.
  uint64_t modified = 0;
  uint64_t changed = 0;
  bool executable = false;
  bool is_private = false;  // Others may not read it. Only mounts say so.

  bool operator==(const FileStat&) const = default;
};

struct FileEntry {
  std::string name;  // Once decoded: not empty, "." or "..", and with no slash or NUL.
  FileType type = FileType::kOther;
  uint64_t inode = 0;

  bool operator==(const FileEntry&) const = default;
};

struct FileReply {
  int error = 0;  // Linux's errno, or 0.
  uint64_t handle = 0;
  uint64_t offset = 0;
  FileStat stat;
  std::vector<FileEntry> entries;  // Sorted bytewise by name.
  bool more = false;               // The listing is not whole: ask again, after its last name.
  std::string data;

  bool operator==(const FileReply&) const = default;
};

inline FileReply FileError(int error) { return {.error = error}; }

class FileSystem {
 public:
  virtual ~FileSystem() = default;
  virtual FileReply Handle(const FileRequest& request) = 0;
};

// How many entries a kList request may be given.
size_t PageSize(const FileRequest& request);
// Sorts the reply's entries, keeps the first of each name, and cuts them to the page asked for.
void CutToPage(const FileRequest& request, FileReply& reply);

std::string Encode(const FileRequest& request);
std::string Encode(const FileReply& reply);

// The bytes may come from a hostile peer. Anything malformed or beyond a limit is kProtocol.
Result<FileRequest> DecodeFileRequest(std::string_view bytes);
Result<FileReply> DecodeFileReply(std::string_view bytes);

}  // namespace stockade

#endif  // STOCKADE_WIRE_FILE_PROTOCOL_H_
