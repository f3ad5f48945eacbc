#include "agent/copy_index.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <functional>
#include <string_view>

#include "base/fd.h"

namespace stockade::agent {
namespace {

constexpr int64_t kSecond = 1'000'000'000;
constexpr int64_t kLongestTick = 10'000'000;

int64_t Nanoseconds(const auto& time) {
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * kSecond + time.tv_nsec);
}

}  // namespace

std::optional<Item> Item::At(const std::string& path) {
  struct statx about{};
  const auto look = [&] {
    return statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME,
                 &about) == 0;
  };
  if (!look()) return std::nullopt;
  const mode_t needed = S_ISDIR(about.stx_mode) ? S_IRWXU : S_IRUSR;
  if ((about.stx_mode & needed) != needed && chmod(path.c_str(), about.stx_mode | needed) == 0) {
    look();
  }
  return Item{.type = about.stx_mode & mode_t{S_IFMT},
              .rights = about.stx_mode & mode_t{0777},
              .device = makedev(about.stx_dev_major, about.stx_dev_minor),
              .inode = about.stx_ino,
              .size = about.stx_size,
              .born = (about.stx_mask & STATX_BTIME) != 0 ? Nanoseconds(about.stx_btime) : 0,
              .modified = Nanoseconds(about.stx_mtime),
              .changed = Nanoseconds(about.stx_ctime)};
}

uint64_t FingerprintOf(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  std::array<char, size_t{64} << 10U> buffer;  // NOLINT(*-member-init): only what is read is used.
  uint64_t sum = 0;
  for (ssize_t size = 0; (size = read(file.get(), buffer.data(), buffer.size())) > 0;) {
    sum = sum * 31 + std::hash<std::string_view>()({buffer.data(), static_cast<size_t>(size)});
  }
  return sum;
}

void AwaitTimeAfter(int64_t changed) {
  for (timespec now{}; clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0; usleep(250)) {
    if (Nanoseconds(now) > changed || changed - Nanoseconds(now) >= kLongestTick) return;
  }
}

}  // namespace stockade::agent
