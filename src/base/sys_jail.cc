#include "base/sys_jail.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <linux/mount.h>
#include <linux/perf_event.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

namespace stockade::sys {
namespace {

constexpr unsigned kRecursive = 0x8000;  // AT_RECURSIVE
constexpr int kDetach = 2;               // MNT_DETACH

template <typename... Arguments>
int Call(int number, Arguments... arguments) {
  return static_cast<int>(syscall(number, arguments...));
}

}  // namespace

int Clone(uint64_t flags) { return Call(SYS_clone, flags | SIGCHLD, 0L, 0L, 0L, 0L); }

int CloneInto(int cgroup, uint64_t flags) {
  clone_args arguments{.flags = flags | CLONE_INTO_CGROUP,
                       .exit_signal = SIGCHLD,
                       .cgroup = static_cast<uint64_t>(cgroup)};
  return Call(SYS_clone3, &arguments, sizeof arguments);
}

int OpenProcess(int id) { return Call(SYS_pidfd_open, id, 0); }

int SignalProcess(int process, int signal) {
  return Call(SYS_pidfd_send_signal, process, signal, nullptr, 0);
}

int FsOpen(const char* type) { return Call(SYS_fsopen, type, FSOPEN_CLOEXEC); }

int FsSet(int context, const char* key, const char* value) {
  return Call(SYS_fsconfig, context, FSCONFIG_SET_STRING, key, value, 0);
}

int FsCreate(int context) {
  return Call(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, nullptr, nullptr, 0);
}

int FsMount(int context, uint64_t attributes) {
  return Call(SYS_fsmount, context, FSMOUNT_CLOEXEC, attributes);
}

int CopyTree(int directory, const char* path) {
  return Call(SYS_open_tree, directory, path,
              OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | kRecursive);
}

int RestrictMount(int mount, uint64_t attributes, bool recursive, int id_map) {
  mount_attr change{.attr_set = attributes, .propagation = MS_PRIVATE};
  if (id_map >= 0) {
    change.attr_set |= MOUNT_ATTR_IDMAP;
    change.userns_fd = static_cast<uint64_t>(id_map);
  }
  return Call(SYS_mount_setattr, mount, "", AT_EMPTY_PATH | (recursive ? kRecursive : 0), &change,
              sizeof change);
}

int MoveMount(int mount, int onto) {
  return Call(SYS_move_mount, mount, "", onto, "",
              MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}

int PivotRoot(const char* new_root, const char* put_old) {
  return Call(SYS_pivot_root, new_root, put_old);
}

int DetachMount(const char* path) { return Call(SYS_umount2, path, kDetach); }

int LandlockAllow(int ruleset, int beneath, uint64_t rights) {
  const landlock_path_beneath_attr rule{.allowed_access = rights, .parent_fd = beneath};
  return Call(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

int SeccompFilter(const void* program, uint32_t flags) {
  return Call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, program);
}

int LoadModule(int file) { return Call(SYS_finit_module, file, "", 0); }

int OpenPerfEvent(const void* attributes, int process) {
  return static_cast<int>(
      syscall(SYS_perf_event_open, attributes, process, -1, -1, PERF_FLAG_FD_CLOEXEC));
}

}  // namespace stockade::sys
