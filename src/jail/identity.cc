#include "jail/identity.h"

#include <grp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>

#include "base/sys_jail.h"
#include "base/text.h"
#include "jail/kernel_files.h"

namespace stockade::jail {
namespace {

std::string LinkTarget(const char* path) {
  std::array<char, PATH_MAX> target{};
  return readlink(path, target.data(), target.size() - 1) < 0 ? "" : target.data();
}

std::optional<uint64_t> Setting(std::string_view name) {
  return LeadingNumber(ReadText(Concat("/proc/sys/", name)));
}

std::string Remedy(int error) {
  for (const char* kind : {"user", "mnt", "pid", "net", "ipc", "uts", "cgroup"}) {
    const std::string name = Concat("max_", kind, "_namespaces");
    if (Setting("user/" + name) == 0) {
      return Concat("This host allows none: run `sysctl -w user.", name, "=16384` as root");
    }
  }
  if (error == EAGAIN || error == ENOMEM) return "The host is out of processes or memory";
  if (Setting("kernel/unprivileged_userns_clone") == 0) {
    return "This host keeps them for root: run `sysctl -w kernel.unprivileged_userns_clone=1` as "
           "root";
  }
  // In a container this setting is the host's, and the container's own filter refuses first.
  const bool filtered = Field(ReadText("/proc/self/status"), "Seccomp:") == 2;
  if (!filtered && Setting("kernel/apparmor_restrict_unprivileged_userns") == 1) {
    return Concat(
        "AppArmor restricts them, as on Ubuntu 24.04. To exempt this one program, put `abi "
        "<abi/4.0>, profile stockade-jail \"",
        LinkTarget("/proc/self/exe"),
        "\" flags=(unconfined) { userns, }` in /etc/apparmor.d/stockade-jail, and run "
        "`apparmor_parser -r /etc/apparmor.d/stockade-jail` as root");
  }
  if (error == ENOSPC) {
    return "Too many are in use, or nested too deeply: close some sandboxes, or raise the sysctls "
           "user.max_*_namespaces";
  }
  if (filtered) {
    return "A seccomp filter forbids them, as in a default Docker container. Give the container a "
           "profile that allows clone, unshare, sethostname, pivot_root and the mount calls, or "
           "start it with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined`; "
           "in a systemd service, remove RestrictNamespaces";
  }
  return "A chroot or a security module forbids them; in Docker, add `--security-opt "
         "apparmor=unconfined`";
}

}  // namespace

Failure NamespacesForbidden() {
  const int error = errno;
  Failure failure = Cannot("use the namespaces that this tier needs");
  failure.message += Concat(". ", Remedy(error));
  return failure;
}

Result<Identity> Identity::Find(unsigned inner) {
  struct stat status{};
  if (LinkTarget("/proc/self") != Concat(getpid()) || stat("/proc", &status) != 0) {
    return Failure{ErrorCode::kTierUnavailable,
                   "/proc is not that of this PID namespace: mount a fresh one"};
  }
  // /proc belongs to the host's root, whatever number that has in our own user namespace. Where it
  // has none, it shows as nobody's.
  Identity identity;
  identity.inner_ = inner;
  identity.replaces_root_ = status.st_uid == geteuid() && geteuid() != kNobody;
  identity.user_ = identity.replaces_root_ ? kNobody : geteuid();
  identity.group_ = identity.replaces_root_ ? kNobody : getegid();
  return identity;
}

Status Identity::WriteMaps(pid_t process, uid_t user, gid_t group) const {
  const std::string folder = Concat("/proc/", process);
  if ((replaces_root_ || WriteText(folder + "/setgroups", "deny")) &&
      WriteText(folder + "/uid_map", Concat(user, ' ', user_, " 1")) &&
      WriteText(folder + "/gid_map", Concat(group, ' ', group_, " 1"))) {
    return {};
  }
  if (!replaces_root_) return NamespacesForbidden();
  Failure failure = Cannot("make the guest nobody (65534), and it may not be the host's root");
  failure.message += ". Run Stockade as an ordinary user, or with CAP_SETUID and CAP_SETGID";
  return failure;
}

Status Identity::Map(pid_t child) const { return WriteMaps(child, inner_, inner_); }

// The capabilities in the new namespace stay, because the id that is given up is not its root.
Status Identity::Assume() const {
  if ((replaces_root_ && setgroups(0, nullptr) != 0) || setresgid(inner_, inner_, inner_) != 0 ||
      setresuid(inner_, inner_, inner_) != 0) {
    return Cannot("become the guest's user");
  }
  return {};
}

// A namespace can only be made with a process in it, but outlives that process.
Result<Fd> Identity::MapOwner(uid_t user, gid_t group) const {
  const pid_t parent = getpid();
  const pid_t holder = sys::Clone(CLONE_NEWUSER);
  if (holder < 0) return NamespacesForbidden();
  if (holder == 0) {
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent) pause();
    _exit(0);
  }
  const Status mapped = WriteMaps(holder, user, group);
  Fd space(open(Concat("/proc/", holder, "/ns/user").c_str(), O_RDONLY | O_CLOEXEC));
  kill(holder, SIGKILL);
  waitpid(holder, nullptr, 0);
  if (!mapped.ok()) return mapped.failure();
  if (!space.valid()) return Cannot("open a user namespace");
  return space;
}

}  // namespace stockade::jail
