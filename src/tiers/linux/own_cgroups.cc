#include "tiers/linux/own_cgroups.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <vector>

#include "base/text.h"
#include "jail/cgroup.h"
#include "jail/kernel_files.h"
#include "tiers/linux/mount_info.h"

namespace stockade {
namespace {

using jail::CgroupPaths;
using jail::ReadText;

// In version 2 a cgroup that limits its children may hold no process itself. Ours go here.
constexpr std::string_view kOwnersLeaf = "/stockade-owners";

bool Lists(std::string_view list, char separator, std::string_view name) {
  return std::ranges::count(PartsOf(Trim(list), separator), name) != 0;
}

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }
bool CanWrite(const std::string& path) {
  return faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0;
}
bool SystemdRuns() { return Exists("/run/systemd/system"); }

std::array<std::string*, 4> FoldersIn(CgroupPaths& paths) {
  return {&paths.memory, &paths.pids, &paths.cpu, &paths.cpu_usage};
}

// An empty `controller` stands for version 2.
std::string Locate(std::string_view controller, std::string_view membership,
                   const std::vector<MountInfo>& mounts) {
  std::string folder;
  for (std::string_view line : PartsOf(membership, '\n')) {
    line.remove_prefix(line.find(':') + 1);
    const std::string_view controllers = line.substr(0, line.find(':'));
    const std::string_view path = line.substr(line.find(':') + 1);
    if (controller.empty() ? !controllers.empty() : !Lists(controllers, ',', controller)) continue;
    if (IsWithin(path, "/..")) continue;  // It is outside our cgroup namespace.
    for (const MountInfo& mount : mounts) {
      const bool fits = controller.empty()
                            ? mount.type == "cgroup2"
                            : mount.type == "cgroup" && Lists(mount.options, ',', controller);
      if (fits && IsWithin(path, mount.root)) folder = Rebase(path, mount.root, mount.point);
    }
  }
  return folder;
}

// Being able to write is not enough where systemd runs: it starts further processes in the cgroup
// of a service, which fails once that has limited children. It never adds any to a scope.
bool IsDelegated(const std::string& folder) {
  if (!CanWrite(folder) || !CanWrite(folder + "/cgroup.procs") ||
      !CanWrite(folder + "/cgroup.subtree_control")) {
    return false;
  }
  const auto is_marked = [&folder](const char* name) {
    char value = 0;
    return getxattr(folder.c_str(), name, &value, 1) == 1 && value == '1';
  };
  return !SystemdRuns() || is_marked("user.delegate") || is_marked("trusted.delegate") ||
         (geteuid() != 0 && folder.ends_with(".scope"));
}

// False if some stay, as those of another PID namespace do. They may fork meanwhile.
bool MoveProcessesToLeaf(const std::string& folder) {
  const std::string leaf = Concat(folder, kOwnersLeaf);
  for (int attempt = 0; attempt < 16; ++attempt) {
    const std::string processes = ReadText(folder + "/cgroup.procs");
    if (processes.empty()) return true;
    if (mkdir(leaf.c_str(), 0755) != 0 && errno != EEXIST) break;
    for (const std::string_view process : PartsOf(processes, '\n')) {
      jail::WriteText(leaf + "/cgroup.procs", process);
    }
  }
  return false;
}

CgroupPaths ClaimUnified(std::string folder) {
  // An earlier supervisor has moved our owner.
  if (folder.ends_with(kOwnersLeaf)) folder.resize(folder.size() - kOwnersLeaf.size());
  if (folder.empty() || !IsDelegated(folder)) return {.unified = true};

  const std::string offered = ReadText(folder + "/cgroup.controllers");
  const std::string control = folder + "/cgroup.subtree_control";
  const bool is_root = !Exists(folder + "/cgroup.type");  // The one that may hold processes too.
  const auto enable = [&](std::string_view name) {
    const bool enabled = Lists(ReadText(control), ' ', name) ||
                         (Lists(offered, ' ', name) && (is_root || MoveProcessesToLeaf(folder)) &&
                          jail::WriteText(control, Concat('+', name)));
    return enabled ? folder : "";
  };
  CgroupPaths paths{true, enable("memory"), enable("pids"), enable("cpu")};
  if (!paths.memory.empty() || !paths.pids.empty() || !paths.cpu.empty()) paths.cpu_usage = folder;
  return paths;
}

std::string Remedy(const CgroupPaths& claimed) {
  const bool root = geteuid() == 0;
  if (claimed.unified && !claimed.cpu_usage.empty()) {
    if (!SystemdRuns() || root) {
      return "Enable the memory, pids and cpu controllers in cgroup.subtree_control of the cgroup "
             "above " +
             claimed.cpu_usage;
    }
    return "Have systemd delegate the controller to users: as root, put the lines `[Service]` and "
           "`Delegate=cpu memory pids` in /etc/systemd/system/user@.service.d/delegate.conf, run "
           "`systemctl daemon-reload`, and log in again";
  }
  if (!claimed.unified && !root) {
    return "This host has cgroup v1, where only root has cgroups: run as root, or have root start "
           "you in cgroups (memory, pids, cpu) whose folders you own. With cgroup v2, `systemd-run "
           "--user --scope -p Delegate=yes COMMAND` is enough";
  }
  if (!claimed.unified || !SystemdRuns()) {
    return "Start Stockade in a cgroup that it may write to. A container needs /sys/fs/cgroup "
           "mounted writable; with systemd, use `systemd-run --user --scope -p Delegate=yes "
           "COMMAND`";
  }
  return Concat("Start your program with `systemd-run ", root ? "" : "--user ",
                "--scope -p Delegate=yes COMMAND`, or give its service `Delegate=yes`");
}

}  // namespace

CgroupPaths LocateCgroups(std::string_view membership, std::string_view mount_info) {
  const std::vector<MountInfo> mounts = ParseMountInfo(mount_info);
  const auto locate = [&](std::string_view name) { return Locate(name, membership, mounts); };
  CgroupPaths paths{false, locate("memory"), locate("pids"), locate("cpu"), locate("cpuacct")};
  if (!paths.memory.empty() || !paths.pids.empty() || !paths.cpu.empty()) return paths;
  const std::string folder = locate("");
  return {true, folder, folder, folder, folder};
}

OwnCgroups OwnCgroups::Claim() {
  CgroupPaths paths =
      LocateCgroups(ReadText("/proc/self/cgroup"), ReadText("/proc/self/mountinfo"));
  if (paths.unified) {
    paths = ClaimUnified(paths.memory);
  } else {
    // A kernel may have the controller without quotas.
    if (!Exists(paths.cpu + "/cpu.cfs_quota_us")) paths.cpu.clear();
    for (std::string* folder : FoldersIn(paths)) {
      if (!CanWrite(*folder)) folder->clear();
    }
  }
  jail::SweepCgroups(paths);
  return {paths, Remedy(paths)};
}

CgroupPaths OwnCgroups::Child(std::string_view name) const {
  CgroupPaths paths = parents;
  for (std::string* folder : FoldersIn(paths)) {
    if (!folder->empty()) *folder += Concat('/', jail::kCgroupPrefix, name);
  }
  return paths;
}

}  // namespace stockade
