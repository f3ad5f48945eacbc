#include "tiers/docker/keeper/layout.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <system_error>

#include "base/text.h"
#include "gate/sha256.h"
#include "jail/kernel_files.h"
#include "tiers/linux/mount_info.h"

namespace stockade::docker {
namespace {

namespace fs = std::filesystem;
using jail::Step;
using enum Step::Kind;

// Each mount slows a container's start, so a file up to this size is copied instead.
constexpr uintmax_t kSmallFile = uintmax_t{1} << 20U;

bool IsEngines(const Step& step) {
  return std::ranges::any_of(std::initializer_list<const char*>{"/dev", "/proc", "/sys"},
                             [&](const char* folder) { return IsWithin(step.guest, folder); });
}

bool IsAlwaysCopied(const Step& step) {
  std::error_code error;
  return IsWithin(step.guest, "/.stockade") || fs::file_size(step.source, error) <= kSmallFile;
}

// Without the steps that the engine takes by itself, and those that a later one covers.
std::vector<Step> Relevant(const std::vector<Step>& steps) {
  std::vector<Step> kept;
  for (Step step : steps) {
    if (IsEngines(step)) continue;
    if (step.kind == kBind) {
      std::error_code error;
      if (const fs::path real = fs::canonical(step.source, error); !error) step.source = real;
      std::erase_if(kept, [&](const Step& earlier) { return earlier.guest == step.guest; });
    }
    kept.push_back(std::move(step));
  }
  return kept;
}

// As make and rsync do, this takes sizes and times for content.
void DescribeTree(const std::string& path, std::string& key) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return;
  key += Concat(path, '\0', status.st_mode, ' ');
  if (!S_ISDIR(status.st_mode)) {
    key += Concat(status.st_size, ' ', status.st_mtim.tv_sec, '.', status.st_mtim.tv_nsec, '\0');
    return;
  }
  std::vector<std::string> names = jail::ListFolder(path);
  std::ranges::sort(names);
  for (const std::string& name : names) DescribeTree(Concat(path, '/', name), key);
}

// An image for binds is made only once the engine has shown that it sees them. So its name must
// stand for these very files, and not for those at the same paths in another caller's container.
std::string DescribeIdentity(const std::string& path) {
  struct statx status{};
  statx(AT_FDCWD, path.c_str(), 0, STATX_INO | STATX_BTIME, &status);
  return Concat(path, '\0', status.stx_dev_major, ':', status.stx_dev_minor, ' ', status.stx_ino,
                ' ', status.stx_btime.tv_sec, '.', status.stx_btime.tv_nsec, '\0');
}

std::string NameImage(const Layout& layout, std::string key) {
  key += Concat('\0', geteuid(), '\0', jail::Spec{.steps = layout.contents}.Dump());
  for (const Step& step : layout.contents) {
    if (step.kind == kBind && IsAlwaysCopied(step)) DescribeTree(step.source, key);
  }
  for (const auto& [host, guest] : layout.binds) key += Concat(guest, '\0', DescribeIdentity(host));
  return "localhost/stockade-root:" + Sha256(key).substr(0, 32);
}

// Engines leave the mounts beneath a read-only bind writable, so each is bound by itself.
void AddWithMounts(const Step& step, const std::vector<MountInfo>& mounts,
                   std::map<std::string, std::string>& binds) {
  binds[step.guest] = step.source;
  for (const MountInfo& mount : mounts) {
    if (IsWithin(mount.point, step.source) && access(mount.point.c_str(), F_OK) == 0) {
      binds[Rebase(mount.point, step.source, step.guest)] = mount.point;
    }
  }
}

// The host's path for a guest's that lies in a bind, or nothing.
std::string HostPath(const std::map<std::string, std::string>& binds, const std::string& path) {
  std::string found;
  for (const auto& [guest, host] : binds) {
    if (IsWithin(path, guest)) found = Rebase(path, guest, host);  // The innermost comes last.
  }
  return found;
}

}  // namespace

Layout Layout::Bound(const std::vector<Step>& steps, const std::vector<Bind>& name_files) {
  const std::vector<MountInfo> mounts = ParseMountInfo(jail::ReadText("/proc/self/mountinfo"));
  Layout layout{.has_name_files = !name_files.empty()};
  std::map<std::string, std::string> binds;
  for (const Step& step : Relevant(steps)) {
    const std::string host = HostPath(binds, step.guest);
    if (step.kind == kBind && (!host.empty() || !IsAlwaysCopied(step))) {
      AddWithMounts(step, mounts, binds);
    } else if (host.empty()) {
      layout.contents.push_back(step);
    } else if (struct stat status{}; step.kind == kHide && stat(host.c_str(), &status) == 0) {
      std::erase_if(binds, [&](const auto& bind) { return IsWithin(bind.first, step.guest); });
      layout.covers.push_back({step.guest, S_ISDIR(status.st_mode)});
    }
  }
  for (const auto& [host, guest] : name_files) binds[guest] = host;
  for (const auto& [guest, host] : binds) layout.binds.push_back({host, guest});
  layout.image = NameImage(layout, "bound");
  return layout;
}

Layout Layout::Packed(const std::vector<Step>& steps, const std::string& stamp) {
  Layout layout{.packed = true, .contents = Relevant(steps)};
  layout.image = NameImage(layout, "packed " + stamp);
  return layout;
}

}  // namespace stockade::docker
