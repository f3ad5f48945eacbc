// The read-only files that come with the guests, searched in place in library.pack.
//
// The pack is "STKLIB1\n", a count, and that many entries of four numbers: the offset and size of
// an absolute path, and those of its data. Numbers have 32 bits, little-endian, and offsets count
// from the start. Entries are files, sorted bytewise by path; folders are implied.
#ifndef STOCKADE_WORKER_FS_LIBRARY_H_
#define STOCKADE_WORKER_FS_LIBRARY_H_

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/guest_path.h"
#include "base/result.h"
#include "wire/file_protocol.h"

namespace stockade {

// A view that is cheap to copy and safe to share between threads.
class Library {
 public:
  // Checks that every entry lies inside `pack`, which must outlive all copies of the result.
  static Result<Library> Open(std::string_view pack);

  // Whether `path` is within one of the library's trees, even if no such file exists.
  static bool Covers(const GuestPath& path);

  Library() = default;  // Has no files.

  // Changes get EROFS. Handles need no closing.
  FileReply Handle(const FileRequest& request) const;

 private:
  std::string_view Field(size_t index, size_t field) const;
  std::string_view PathAt(size_t index) const { return Field(index, 0); }
  std::string_view DataAt(size_t index) const { return Field(index, 1); }
  size_t LowerBound(std::string_view path) const;
  std::optional<size_t> FindFile(std::string_view path) const;
  FileStat StatAt(size_t index) const;
  FileReply HandleOpenFile(const FileRequest& request) const;
  FileReply List(const std::string& prefix, const FileRequest& request) const;

  std::string_view pack_;
  size_t count_ = 0;
};

}  // namespace stockade

#endif  // STOCKADE_WORKER_FS_LIBRARY_H_
