// Sends the same random requests to the in-memory file system and to a real folder.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <map>

#include "base/fd.h"
#include "file_testing.h"
#include "seeded.h"
#include "worker/fs/memory_fs.h"

namespace stockade {
namespace {

constexpr uint64_t kQuota = 1 << 30;

int ErrnoOf(int64_t result) { return result < 0 ? errno : 0; }

class Comparison : public Seeded {
 protected:
  std::string AnyPath() {
    std::string path;
    for (size_t depth = 1 + Below(3); depth > 0; --depth) path += Concat("/", "abc"[Below(3)]);
    return path;
  }

  // Most are next to the edge of a chunk.
  uint64_t AnyOffset() { return Below(4) * FileContent::kChunkSize / (1 + Below(2)) + Below(3); }

  void Open(const std::string& path) {
    const size_t access = Below(3);
    int flags = std::array{O_RDONLY, O_WRONLY, O_RDWR}[access] | O_CLOEXEC;
    auto ours = static_cast<uint32_t>(access + 1);
    const auto maybe = [&](size_t odds, int flag, uint32_t our_flag) {
      if (Below(odds) != 0) return;
      flags |= flag;
      ours |= our_flag;
    };
    maybe(2, O_CREAT, FileRequest::kCreate);
    maybe(5, O_EXCL, FileRequest::kExclusive);
    if (access != 0) maybe(4, O_TRUNC, FileRequest::kTruncate);
    if ((flags & O_CREAT) == 0) maybe(5, O_DIRECTORY, FileRequest::kDirectory);

    Fd fd(open((host_ / path).c_str(), flags, 0600));
    const int error = ErrnoOf(fd.get());
    const FileReply reply = files_.Open(path, ours);
    ASSERT_EQ(reply.error, error) << "open " << path << " " << ours;
    if (reply.handle != 0) open_.emplace(reply.handle, std::move(fd));
  }

  void UsePath() {
    const std::string path = AnyPath();
    const std::string real = host_ / path;
    switch (Below(7)) {
      case 0:
        ASSERT_EQ(files_.Mkdir(path), ErrnoOf(mkdir(real.c_str(), 0700))) << "mkdir " << path;
        break;
      case 1:
        ASSERT_EQ(files_.Rmdir(path), ErrnoOf(rmdir(real.c_str()))) << "rmdir " << path;
        break;
      case 2:
        ASSERT_EQ(files_.Unlink(path), ErrnoOf(unlink(real.c_str()))) << "unlink " << path;
        break;
      case 3:
      case 4: {
        const std::string to = AnyPath();
        ASSERT_EQ(files_.Rename(path, to), ErrnoOf(rename(real.c_str(), (host_ / to).c_str())))
            << "rename " << path << " " << to;
        break;
      }
      default:
        Open(path);
    }
  }

  void UseHandle() {
    const auto chosen = std::next(open_.begin(), static_cast<ptrdiff_t>(Below(open_.size())));
    const uint64_t handle = chosen->first;
    const int fd = chosen->second.get();
    const uint64_t offset = AnyOffset();
    std::string data(1 + AnyOffset(), static_cast<char>(1 + Below(255)));
    switch (Below(7)) {
      case 0:
        ASSERT_EQ(files_.Close(handle), 0);
        open_.erase(chosen);
        break;
      case 1:
        ASSERT_EQ(files_.Truncate(handle, offset), ErrnoOf(ftruncate(fd, offset)));
        break;
      case 2:
      case 3:
        ASSERT_EQ(files_.Write(handle, offset, data),
                  ErrnoOf(pwrite(fd, data.data(), data.size(), offset)));
        break;
      default:
        const FileReply reply = files_.Read(handle, offset, data.size());
        const ssize_t count = pread(fd, data.data(), data.size(), offset);
        ASSERT_EQ(reply.error, ErrnoOf(count));
        ASSERT_TRUE(reply.data == data.substr(0, std::max<ssize_t>(count, 0)));
    }
  }

  void CompareAndEmpty(const std::string& folder) {
    for (const auto& entry : std::filesystem::directory_iterator(host_ / folder)) {
      const std::string path = Concat(folder, "/", entry.path().filename().string());
      if (entry.is_directory()) {
        CompareAndEmpty(path);
        EXPECT_EQ(files_.Rmdir(path), 0) << path;
      } else {
        EXPECT_TRUE(files_.Get(path) == *ReadFile(entry.path(), kMaxFileData)) << path;
        EXPECT_EQ(files_.Unlink(path), 0) << path;
      }
    }
  }

  void Compare() {
    for (int step = 0; step < 4000 && !HasFailure(); ++step) {
      if (Below(16) < open_.size()) {
        UseHandle();
      } else {
        UsePath();
      }
      if (step % 500 == 0) memory_.TakeChanges();
    }
    CompareAndEmpty("");
    for (const auto& [handle, fd] : open_) files_.Close(handle);
    EXPECT_EQ(files_.List("/"), "");
    EXPECT_EQ(memory_.space_left(), kQuota);
  }

 private:
  HostFolder host_;
  MemoryFs memory_{kQuota};
  FileClient files_{memory_};
  std::map<uint64_t, Fd> open_;
};

TEST_P(Comparison, MemoryBehavesLikeARealFolder) { Compare(); }

INSTANTIATE_TEST_SUITE_P(Seeds, Comparison, ::testing::Range(0, 12));

}  // namespace
}  // namespace stockade
