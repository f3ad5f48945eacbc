#include "jail/mount_guard.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <string_view>

#include "base/fd.h"
#include "base/text.h"
#include "jail/report.h"

namespace stockade::jail {
namespace {

constexpr uint64_t kLeastSize = 4096;
constexpr size_t kMaxDepth = 256;
constexpr int kEntriesAtOnce = 500;
constexpr Duration kPauseInMeasure = std::chrono::milliseconds(2);
constexpr Duration kPause = std::chrono::milliseconds(20);
// Free space is only a hint: others may free what the guest takes, and empty files take none.
constexpr Duration kLifeOfMeasure = std::chrono::seconds(30);

uint64_t FreeBytes(const std::string& path) {
  struct statfs status{};
  statfs(path.c_str(), &status);
  return status.f_bfree * static_cast<uint64_t>(status.f_bsize);
}

bool IsBornAfter(const struct statx& status, WallTime time) {
  const auto birth = std::chrono::seconds(status.stx_btime.tv_sec) +
                     std::chrono::nanoseconds(status.stx_btime.tv_nsec);
  return (status.stx_mask & STATX_BTIME) != 0 && birth > time.time_since_epoch();
}

// Then a guest may have made it, and can change who may read it.
bool IsOurs(int folder) {
  struct stat status{};
  return fstat(folder, &status) == 0 && status.st_uid == geteuid();
}

constexpr mode_t kReadable = S_IRUSR | S_IXUSR;

// Makes a folder of ours readable if it is not, and then gives the mode that it had.
std::optional<mode_t> Unlock(int folder) {
  struct stat status{};
  const bool unlocked =
      fstat(folder, &status) == 0 && (status.st_mode & kReadable) != kReadable &&
      status.st_uid == geteuid() && faccessat(folder, ".", R_OK | X_OK, AT_EACCESS) != 0 &&
      chmod(Concat("/proc/self/fd/", folder).c_str(), status.st_mode | kReadable) == 0;
  return unlocked ? std::optional(status.st_mode) : std::nullopt;
}

// Unless somebody has changed it meanwhile.
void Relock(int folder, std::optional<mode_t> mode) {
  struct stat now{};
  if (mode && fstat(folder, &now) == 0 && now.st_mode == (*mode | kReadable)) fchmod(folder, *mode);
}

// Null if it cannot be read.
std::shared_ptr<DIR> Enter(const Fd& place) {
  const std::optional<mode_t> mode = Unlock(place.get());
  const int opened = openat(place.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  DIR* folder = opened >= 0 ? fdopendir(opened) : nullptr;
  if (folder == nullptr) return nullptr;
  return {folder, [mode](DIR* done) {
            Relock(dirfd(done), mode);
            closedir(done);
          }};
}

}  // namespace

MountGuard::MountGuard(const Spec& spec) : limit_(spec.disk), started_(Clock().WallNow()) {
  for (const Step& step : spec.steps) {
    if (step.write) mounts_.push_back({step.source, FreeBytes(step.source)});
  }
  // A large mount must not delay the start. The rest of it is measured while the guest runs.
  Begin();
  Continue();
}

Duration MountGuard::Check(const Processes& processes) {
  WatchFreeSpace();
  if (open_.empty() && allowed_) {
    if (!killed_ && size_ + taken_ <= ceiling_ && Clock().Now() < stale_at_) return kPause;
    Begin();
  }
  Continue();
  if (!open_.empty()) return kPauseInMeasure;

  if (!allowed_) allowed_ = ceiling_ = old_size_ + limit_;
  // The measure after a kill includes what was written just before it.
  killed_ = size_ > ceiling_ && !killed_;
  if (!killed_) {
    ceiling_ = std::max(*allowed_, size_);
    return kPause;
  }
  SendReport(kReportDescriptor, Report::Kind::kDiskKill);
  for (const Processes::Process& process : processes.List()) {
    if (!process.is_agent) processes.Kill(process);
  }
  return kPause;
}

void MountGuard::WatchFreeSpace() {
  for (Mount& mount : mounts_) {
    const uint64_t before = std::exchange(mount.free, FreeBytes(mount.path));
    taken_ += before - std::min(before, mount.free);
  }
}

void MountGuard::Begin() {
  size_ = old_size_ = taken_ = 0;
  seen_.clear();
  stale_at_ = Clock().Now() + kLifeOfMeasure;
  for (const Mount& mount : mounts_) Count(AT_FDCWD, mount.path.c_str());
}

void MountGuard::Continue() {
  for (int count = 0; count < kEntriesAtOnce && !open_.empty(); ++count) {
    const dirent* entry = readdir(open_.back().get());
    if (entry == nullptr) {
      open_.pop_back();
    } else if (const std::string_view name = entry->d_name; name != "." && name != "..") {
      Count(dirfd(open_.back().get()), entry->d_name);
    }
  }
}

// Follows no link, since a guest may have made it.
void MountGuard::Count(int folder, const char* name, bool may_unlock) {
  struct statx status{};
  if (statx(folder, name, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME, &status) != 0) {
    if (errno != EACCES || !IsOurs(folder)) return;
    // It was locked while we were in it. If that happens twice, it is done to hide something.
    const std::optional<mode_t> mode = may_unlock ? Unlock(folder) : std::nullopt;
    if (may_unlock) Count(folder, name, /*may_unlock=*/false);
    if (!may_unlock) size_ += limit_;
    return Relock(folder, mode);
  }
  const bool is_folder = S_ISDIR(status.stx_mode);
  const dev_t device = makedev(status.stx_dev_major, status.stx_dev_minor);
  if ((is_folder || status.stx_nlink > 1) && !seen_.emplace(device, status.stx_ino).second) return;

  const uint64_t size = std::max<uint64_t>(kLeastSize, status.stx_blocks * 512);
  size_ += size;
  if (!IsBornAfter(status, started_)) old_size_ += size;
  if (!is_folder) return;
  const Fd place(openat(folder, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  const bool too_deep = open_.size() >= kMaxDepth + mounts_.size();
  if (std::shared_ptr<DIR> inner = too_deep ? nullptr : Enter(place)) {
    open_.push_back(std::move(inner));
  } else if (too_deep || (errno == EACCES && IsOurs(place.get()))) {
    size_ += limit_;  // It could hold anything.
  }
}

}  // namespace stockade::jail
