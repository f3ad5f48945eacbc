#include "tiers/linux/protection.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include "base/text.h"
#include "jail/kernel_files.h"
#include "sandbox/host_mounts_paths.h"
#include "sandbox/server_programs.h"
#include "tiers/linux/mount_info.h"

namespace stockade {
namespace {

namespace fs = std::filesystem;
using jail::Step;
using enum Step::Kind;

constexpr int kMaxLinks = 40;
constexpr int kMaxSearchedEntries = 100'000;

Failure Unfit(std::string_view host, std::string_view guest, std::string_view reason) {
  return {ErrorCode::kPolicy,
          EscapeForTerminal(Concat("cannot mount ", host, " at ", guest, ": ", reason))};
}

// The paths, free of links but for their last names, of all that resolving `path` passes.
std::vector<std::string> WayTo(std::string rest) {
  std::vector<std::string> way;
  fs::path folder = "/";
  for (int links = 0; !rest.empty() && links <= kMaxLinks;) {
    const std::string name = rest.substr(0, rest.find('/'));
    rest.erase(0, name.size() + 1);
    if (name == "..") folder = folder.parent_path();
    if (name.empty() || name == "." || name == "..") continue;

    std::error_code error;
    const fs::path entry = folder / name;
    if (!fs::exists(fs::symlink_status(entry, error))) break;
    way.push_back(entry);
    if (const fs::path target = fs::read_symlink(entry, error); error) {
      folder = entry;
    } else {
      ++links;
      rest.insert(0, target.string() + '/');
      if (target.is_absolute()) folder = "/";
    }
  }
  return way;
}

class Planner {
 public:
  explicit Planner(const std::vector<Step>& root) : root_(root) {
    for (const Step& step : root) {
      struct stat status{};
      if ((step.kind == kBind || step.kind == kMount) && stat(step.source.c_str(), &status) == 0) {
        shown_.emplace(HostId::Of(status), &step);
      }
    }
  }

  // Covers a host's path wherever the guest would see it. Trees are told by their identity, since
  // the host may have one folder at several paths.
  void Cover(const std::string& path, Step::Kind kind) {
    for (fs::path above = path;; above = above.parent_path()) {
      struct stat status{};
      if (lstat(above.c_str(), &status) != 0) return;
      for (auto [found, end] = shown_.equal_range(HostId::Of(status)); found != end; ++found) {
        const Step& tree = *found->second;
        Add(tree, Rebase(path, above.string(), tree.guest), kind);
      }
      if (!above.has_relative_path()) return;
    }
  }

  void PinWayTo(const std::string& path) {
    for (const std::string& entry : WayTo(path)) Cover(entry, kPin);
  }

  Status Protect(const std::string& file, Step::Kind kind) {
    std::error_code error;
    const fs::path real = fs::canonical(file, error);
    struct stat status{};
    if (error || stat(real.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
    PinWayTo(file);
    Cover(real, kind);
    if (status.st_nlink == 1) return {};
    for (const auto& [id, tree] : shown_) {
      if (tree->kind != kMount || !Matters(*tree, kind)) continue;
      if (!CoverOtherNames(*tree, HostId::Of(status), kind)) {
        return Unfit(tree->source, tree->guest,
                     Concat(file,
                            " has hard links, and the mount cannot be searched for them. "
                            "Replace that file with a copy"));
      }
    }
    return {};
  }

  Status Freeze(const std::string& path) {
    PinWayTo(path);
    std::error_code error;
    const std::string real = fs::canonical(path, error);
    if (error) return {};
    for (const Step& step : root_) {
      if (!step.write || !IsWithin(step.source, real)) continue;
      return Unfit(step.source, step.guest,
                   Concat("Stockade runs what is in ", real,
                          " outside any sandbox, so it cannot be writable. Mount a copy"));
    }
    Cover(real, kFreeze);
    return {};
  }

  std::vector<Step> Finish() const {
    std::vector<Step> steps;
    for (const auto& [guest, kind] : covers_) {
      const auto hides = [&path = guest](const Step& step) {
        return step.kind == kHide && IsWithin(path, step.guest);
      };
      if (std::ranges::none_of(steps, hides)) steps.push_back({kind, guest});
    }
    return steps;
  }

 private:
  static bool Matters(const Step& tree, Step::Kind kind) { return tree.write || kind == kHide; }

  void Add(const Step& tree, const std::string& guest, Step::Kind kind) {
    if (!Matters(tree, kind) || (kind == kPin && guest == tree.guest)) return;
    const auto lies_over = [&guest](const Step& later) { return IsWithin(guest, later.guest); };
    if (std::any_of(root_.begin() + (&tree - root_.data()) + 1, root_.end(), lies_over)) return;
    Step::Kind& strongest = covers_.emplace(guest, kind).first->second;
    strongest = std::max(strongest, kind);
  }

  bool CoverOtherNames(const Step& tree, HostId file, Step::Kind kind) {
    std::error_code error;
    if (!fs::is_directory(tree.source, error)) return true;
    fs::recursive_directory_iterator entry(tree.source, error);
    for (int count = 0; !error && entry != end(entry); entry.increment(error)) {
      if (++count > kMaxSearchedEntries) return false;
      struct stat status{};
      if (lstat(entry->path().c_str(), &status) != 0 || HostId::Of(status) != file) continue;
      PinWayTo(entry->path());
      Cover(entry->path(), kind);
    }
    return !error;
  }

  const std::vector<Step>& root_;
  std::multimap<HostId, const Step*> shown_;
  std::map<std::string, Step::Kind> covers_;  // By guest path, so that folders come first.
};

// They show the host's processes, or would let a guest lift its own limits.
bool ControlsKernel(const MountInfo& mount) {
  return mount.type == "proc" || mount.type == "sysfs" || mount.type.starts_with("cgroup");
}

}  // namespace

Result<Step> PlanMount(const Mount& mount) {
  const std::string& guest = mount.guest.text();
  for (const std::string_view own : {"/.stockade", "/proc"}) {
    if (mount.guest.IsWithin(own)) {
      return Unfit(mount.host, guest,
                   Concat("the sandbox provides ", own, "; choose a path such as /data"));
    }
  }
  std::error_code error;
  const fs::path source = fs::canonical(mount.host, error);
  if (error) return Unfit(mount.host, guest, error.message());
  return Step{kMount, guest, source, mount.write};
}

Result<std::vector<Step>> PlanProtection(const Policy& policy, const std::vector<Step>& root,
                                         const std::vector<std::string>& trusted) {
  if (policy.mounts.empty() && policy.audit_path.empty() && policy.secret_files.empty())
    return std::vector<Step>();
  Planner planner(root);
  STOCKADE_CHECK(planner.Protect(policy.audit_path, kHide));
  for (const std::string& file : policy.secret_files) STOCKADE_CHECK(planner.Protect(file, kHide));
  STOCKADE_CHECK(planner.Protect(policy.path, kFreeze));
  if (policy.mounts.empty()) return planner.Finish();

  if (std::ranges::any_of(policy.mounts, &Mount::write)) {
    for (const std::string& path : trusted) STOCKADE_CHECK(planner.Freeze(path));
    for (const std::string& path : ServerPrograms(policy)) STOCKADE_CHECK(planner.Freeze(path));
  }
  // If a guest could put a link there, the next sandbox would mount whatever that leads to.
  for (const Mount& mount : policy.mounts) planner.PinWayTo(mount.host);
  for (const MountInfo& mount : ParseMountInfo(jail::ReadText("/proc/self/mountinfo"))) {
    if (!ControlsKernel(mount)) continue;
    for (const Step& step : root) {
      if (step.kind == kMount && IsWithin(step.source, mount.point)) {
        return Unfit(step.source, step.guest, "it is one of the kernel's own file systems");
      }
    }
    planner.Cover(mount.point, kHide);
  }
  return planner.Finish();
}

}  // namespace stockade
