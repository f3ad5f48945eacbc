#include "agent/changes.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <utility>

#include "agent/copy_index.h"
#include "agent/folder.h"
#include "base/guest_path.h"
#include "base/text.h"

namespace stockade::agent {
namespace {

int64_t Nanoseconds(const timespec& time) {
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000U) + time.tv_nsec;
}

int64_t FileTimeNow() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return Nanoseconds(now);
}

std::string_view ActionFor(mode_t type) {
  if (S_ISDIR(type)) return "mkdir";
  return S_ISLNK(type) ? "link" : "write";
}

}  // namespace

Changes::Stamp Changes::StampOf(const struct stat& about) {
  if (S_ISDIR(about.st_mode)) return {.type = S_IFDIR};
  const int64_t changed = Nanoseconds(about.st_ctim);
  newest_ = std::max(newest_, changed);
  return {about.st_mode & S_IFMT, about.st_ino, about.st_size, changed};
}

std::vector<Change> Changes::Take(const std::vector<std::string>& roots) {
  const int64_t began = FileTimeNow();
  ++scan_;
  visited_ = 0;
  partial_ = false;
  for (const std::string& root : roots) {
    struct stat about{};
    struct statvfs mount{};
    if (stat(root.c_str(), &about) != 0 || statvfs(root.c_str(), &mount) != 0) continue;
    if ((mount.f_flag & ST_RDONLY) == 0) Visit(AT_FDCWD, root.c_str(), root, about.st_dev, 0);
  }
  partial_since_ = partial_ ? began : 0;

  std::vector<Change> changes;
  std::erase_if(known_, [&](const auto& known) {
    const auto& [path, entry] = known;
    if (entry.scan == scan_) return false;
    struct stat about{};
    if (lstat(path.c_str(), &about) != 0) changes.push_back({"remove", path});
    return true;
  });
  const bool unlisted = partial_ || changes.size() > kMaxListed || found_.size() > kMaxListed;
  changes.resize(std::min(changes.size(), kMaxListed));
  found_.resize(std::min(found_.size(), kMaxListed));
  std::ranges::sort(found_, {}, &Change::path);
  for (Change& change : std::exchange(found_, {})) changes.push_back(std::move(change));
  if (unlisted) changes.push_back({"unlisted", "/"});
  return changes;
}

void Changes::Visit(int parent, const char* name, const std::string& path, dev_t device,
                    size_t depth) {
  if (++visited_ > max_watched_ || depth > GuestPath::kMaxDepth ||
      path.size() > GuestPath::kMaxSize) {
    partial_ = true;
    return;
  }
  struct stat about{};
  if (fstatat(parent, name, &about, AT_SYMLINK_NOFOLLOW) != 0) return;
  if (!S_ISDIR(about.st_mode)) {
    if (S_ISREG(about.st_mode) || S_ISLNK(about.st_mode)) Note(path, StampOf(about));
    return;
  }
  if (about.st_dev != device) return;
  if (depth > 0 && Nanoseconds(about.st_ctim) < partial_since_) Accept(path);
  if (depth > 0) Note(path, StampOf(about));
  Folder folder(parent, name);
  while (const dirent* entry = folder.Next()) {
    Visit(folder.fd(), entry->d_name, Concat(path, "/", entry->d_name), device, depth + 1);
    if (visited_ > max_watched_) break;
  }
}

void Changes::Note(const std::string& path, const Stamp& stamp) {
  const auto [known, is_new] = known_.try_emplace(path);
  // After a partial scan, what is unknown may still be old.
  const bool changed = is_new ? S_ISDIR(stamp.type) || stamp.changed >= partial_since_
                              : known->second.stamp != stamp;
  if (changed && found_.size() <= kMaxListed) found_.push_back({ActionFor(stamp.type), path});
  known->second = {stamp, scan_};
}

void Changes::Accept(const std::string& path) {
  struct stat about{};
  if (lstat(path.c_str(), &about) == 0) {
    known_[path] = {StampOf(about), scan_};
  } else {
    known_.erase(path);
  }
}

void Changes::AwaitNewTime() const { AwaitTimeAfter(newest_); }

}  // namespace stockade::agent
