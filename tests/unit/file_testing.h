// Short ways to use a FileSystem, and a temporary host folder.
#ifndef STOCKADE_TESTS_UNIT_FILE_TESTING_H_
#define STOCKADE_TESTS_UNIT_FILE_TESTING_H_

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "wire/file_protocol.h"

namespace stockade {

inline constexpr uint32_t kOverwrite =
    FileRequest::kWrite | FileRequest::kCreate | FileRequest::kTruncate;

inline GuestPath PathOf(std::string_view text) { return *GuestPath::Parse(text); }

// Methods that return an int give the errno.
class FileClient {
 public:
  explicit FileClient(FileSystem& files) : files_(files) {}

  FileReply Ask(FileOp op, std::string_view path, uint32_t flags = 0) {
    return files_.Handle({.op = op, .path = PathOf(path), .flags = flags});
  }
  FileReply Open(std::string_view path, uint32_t flags) { return Ask(FileOp::kOpen, path, flags); }
  FileReply Stat(std::string_view path) { return Ask(FileOp::kStat, path); }
  int Mkdir(std::string_view path) { return Ask(FileOp::kMkdir, path).error; }
  int Rmdir(std::string_view path) { return Ask(FileOp::kRmdir, path).error; }
  int Unlink(std::string_view path) { return Ask(FileOp::kUnlink, path).error; }
  int Touch(std::string_view path) {
    return files_.Handle({.op = FileOp::kSetTimes, .path = PathOf(path), .modified = 5}).error;
  }
  int Rename(std::string_view from, std::string_view to) {
    return files_.Handle({.op = FileOp::kRename, .path = PathOf(from), .new_path = PathOf(to)})
        .error;
  }

  int Close(uint64_t handle) {
    return files_.Handle({.op = FileOp::kClose, .handle = handle}).error;
  }
  int Truncate(uint64_t handle, uint64_t size) {
    return files_.Handle({.op = FileOp::kTruncate, .handle = handle, .size = size}).error;
  }
  int Write(uint64_t handle, uint64_t offset, std::string_view data, uint32_t flags = 0) {
    return files_
        .Handle({.op = FileOp::kWrite,
                 .handle = handle,
                 .flags = flags,
                 .offset = offset,
                 .data = std::string(data)})
        .error;
  }
  FileReply Read(uint64_t handle, uint64_t offset = 0, uint64_t size = kMaxFileData) {
    return files_.Handle({.op = FileOp::kRead, .handle = handle, .offset = offset, .size = size});
  }

  int Put(std::string_view path, std::string_view data) {
    const FileReply opened = Open(path, kOverwrite);
    if (opened.error != 0) return opened.error;
    const int error = Write(opened.handle, 0, data);
    EXPECT_EQ(Close(opened.handle), 0);
    return error;
  }

  // The file's data, or Failed(errno).
  std::string Get(std::string_view path) {
    const FileReply opened = Open(path, FileRequest::kRead);
    if (opened.error != 0) return Failed(opened.error);
    const FileReply read = Read(opened.handle);
    EXPECT_EQ(Close(opened.handle), 0);
    return read.error != 0 ? Failed(read.error) : read.data;
  }
  static std::string Failed(int error) { return Concat("errno ", error); }

  // The names, each followed by "/" for a folder or "@" for a link, with spaces between.
  std::string List(std::string_view path, uint64_t page_size = 0) {
    std::string names;
    FileRequest request{.op = FileOp::kList, .path = PathOf(path), .size = page_size};
    while (true) {
      const FileReply reply = files_.Handle(request);
      if (reply.error != 0) return Failed(reply.error);
      EXPECT_LE(reply.entries.size(), PageSize(request));
      for (const FileEntry& entry : reply.entries) {
        names += Concat(names.empty() ? "" : " ", entry.name);
        if (entry.type == FileType::kDirectory) names += '/';
        if (entry.type == FileType::kLink) names += '@';
      }
      if (!reply.more) return names;
      request.data = reply.entries.back().name;
    }
  }

 private:
  FileSystem& files_;
};

class HostFolder {
 public:
  HostFolder() { EXPECT_NE(mkdtemp(path_.data()), nullptr); }
  HostFolder(const HostFolder&) = delete;
  HostFolder& operator=(const HostFolder&) = delete;
  ~HostFolder() { std::filesystem::remove_all(path_); }

  std::string operator/(std::string_view name) const { return Concat(path_, "/", name); }

 private:
  std::string path_ = ::testing::TempDir() + "stockade-XXXXXX";
};

}  // namespace stockade

#endif  // STOCKADE_TESTS_UNIT_FILE_TESTING_H_
