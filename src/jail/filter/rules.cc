#include "jail/filter/rules.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cerrno>

namespace stockade::jail {
namespace {

// The kernel ignores the upper half of an int, so a comparison must too.
Condition Is(unsigned argument, uint32_t value) { return {argument, UINT32_MAX, value}; }
Condition Has(unsigned argument, uint32_t bits) { return {argument, bits, bits}; }
Condition Above(unsigned argument, uint32_t value) { return {argument, 0, value}; }

void RefuseSetId(std::vector<Refusal>& rules) {
  constexpr std::string_view kReason = "In a mount, such a file would lend its owner's rights";
  for (const uint32_t bit : {S_ISUID, S_ISGID}) {
    rules.push_back({kReason, "chmod fchmod creat mknod", EPERM, {Has(1, bit)}});
    rules.push_back({kReason, "fchmodat mknodat", EPERM, {Has(2, bit)}});
    for (const uint32_t makes : {O_CREAT, O_TMPFILE & ~O_DIRECTORY}) {
      rules.push_back({kReason, "open", EPERM, {Has(1, makes), Has(2, bit)}});
      rules.push_back({kReason, "openat", EPERM, {Has(2, makes), Has(3, bit)}});
    }
  }
}

void RefuseOtherSockets(std::vector<Refusal>& rules) {
  constexpr std::string_view kCalls = "socket socketpair";
  constexpr std::string_view kFamily = "Some families, such as vsock, ignore network namespaces";
  rules.push_back({kFamily, kCalls, EAFNOSUPPORT, {Above(0, AF_NETLINK)}});
  for (uint32_t family = 0; family < AF_NETLINK; ++family) {
    if (family == AF_UNIX || family == AF_INET || family == AF_INET6) continue;
    rules.push_back({kFamily, kCalls, EAFNOSUPPORT, {Is(0, family)}});
  }
  constexpr std::string_view kProtocol = "Rare protocols are much kernel code, loaded on demand";
  rules.push_back(
      {kProtocol, kCalls, EPROTONOSUPPORT, {Is(0, AF_NETLINK), Above(2, NETLINK_ROUTE)}});
  for (const uint32_t family : {AF_INET, AF_INET6}) {
    rules.push_back({kProtocol, kCalls, EPROTONOSUPPORT, {Is(0, family), Above(2, IPPROTO_UDP)}});
    for (const uint32_t type : {SOCK_SEQPACKET, SOCK_DCCP}) {
      rules.push_back({kProtocol, kCalls, EPROTONOSUPPORT, {Is(0, family), {1, 0xf, type}}});
    }
  }
}

}  // namespace

// Left out on purpose, so that the C library falls back on a call that can be filtered: clone3,
// openat2 and fchmodat2.
std::vector<Allowance> Allowances() {
  return {
      {"Reading and writing what is open",
       "read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek sendfile "
       "splice tee copy_file_range close close_range dup dup2 dup3 fcntl flock ioctl pipe pipe2 "
       "fsync fdatasync sync_file_range sync syncfs fadvise64 readahead fallocate ftruncate"},
      {"Files and folders, which the mounts and Landlock confine",
       "open openat creat stat fstat lstat newfstatat statx statfs fstatfs access faccessat "
       "faccessat2 getdents getdents64 getcwd chdir fchdir mkdir mkdirat rmdir rename renameat "
       "renameat2 link linkat unlink unlinkat symlink symlinkat readlink readlinkat truncate mknod "
       "mknodat chmod fchmod fchmodat chown fchown lchown fchownat umask utime utimes futimesat "
       "utimensat getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr setxattr lsetxattr "
       "fsetxattr removexattr lremovexattr fremovexattr"},
      {"Waiting for events",
       "poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait "
       "epoll_pwait2 eventfd eventfd2 signalfd signalfd4 timerfd_create timerfd_settime "
       "timerfd_gettime inotify_init inotify_init1 inotify_add_watch inotify_rm_watch"},
      {"A process's own memory; numerical libraries ask about its placement",
       "brk mmap munmap mremap mprotect madvise msync mincore mlock mlock2 munlock mlockall "
       "munlockall memfd_create membarrier pkey_alloc pkey_free pkey_mprotect get_mempolicy "
       "set_mempolicy mbind"},
      {"Processes and threads, within the PID namespace",
       "clone fork vfork execve execveat exit exit_group wait4 waitid getpid getppid gettid "
       "getpgid getpgrp setpgid getsid setsid pidfd_open set_tid_address set_robust_list rseq "
       "futex futex_waitv arch_prctl prctl personality restart_syscall"},
      {"Signals, within the PID namespace",
       "kill tkill tgkill pidfd_send_signal rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending "
       "rt_sigsuspend rt_sigtimedwait rt_sigqueueinfo rt_tgsigqueueinfo sigaltstack pause"},
      {"Scheduling and limits, which without capabilities can only be lowered",
       "sched_yield sched_getaffinity sched_setaffinity sched_getparam sched_setparam "
       "sched_getscheduler sched_setscheduler sched_getattr sched_setattr sched_get_priority_max "
       "sched_get_priority_min sched_rr_get_interval getpriority setpriority ioprio_get ioprio_set "
       "getcpu getrlimit setrlimit prlimit64 getrusage times"},
      {"Identity: the namespace has one user and one group, so nothing can change",
       "getuid geteuid getgid getegid getresuid getresgid getgroups setuid setgid setreuid "
       "setregid setresuid setresgid setfsuid setfsgid setgroups capget capset"},
      {"Reading clocks, and timers",
       "clock_gettime clock_getres gettimeofday time nanosleep clock_nanosleep alarm getitimer "
       "setitimer timer_create timer_settime timer_gettime timer_getoverrun timer_delete"},
      {"Sockets, within the network namespace",
       "socket socketpair bind listen accept accept4 connect shutdown getsockname getpeername "
       "getsockopt setsockopt sendto recvfrom sendmsg recvmsg sendmmsg recvmmsg"},
      {"Shared memory, semaphores and queues, within the IPC namespace",
       "shmget shmat shmdt shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl "
       "mq_open mq_unlink mq_timedsend mq_timedreceive mq_notify mq_getsetattr"},
      {"Facts about the system", "uname sysinfo getrandom"},
      {"A program may confine itself further",
       "seccomp landlock_create_ruleset landlock_add_rule landlock_restrict_self"},
  };
}

std::vector<Refusal> Refusals() {
  std::vector<Refusal> rules = {
      {"They reach into other processes, the agent among them",
       "ptrace process_vm_readv process_vm_writev process_madvise pidfd_getfd kcmp", EPERM},
      {"They change the walls",
       "unshare setns mount umount2 pivot_root chroot open_tree move_mount fsopen fsconfig fsmount "
       "fspick mount_setattr open_by_handle_at sethostname setdomainname",
       EPERM},
      {"Keyrings belong to the host's user", "add_key request_key keyctl", EPERM},
      {"They run programs in the kernel, watch it, or make calls that no filter sees",
       "bpf perf_event_open userfaultfd fanotify_init syslog io_uring_setup io_uring_enter "
       "io_uring_register",
       EPERM},
      {"They administer the host",
       "init_module finit_module delete_module kexec_load kexec_file_load reboot swapon swapoff "
       "acct quotactl settimeofday clock_settime adjtimex clock_adjtime iopl ioperm vhangup",
       EPERM},
  };
  for (const uint32_t space : {CLONE_NEWUSER, CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWNET, CLONE_NEWIPC,
                               CLONE_NEWUTS, CLONE_NEWCGROUP}) {
    rules.push_back({"A new namespace brings capabilities", "clone", EPERM, {Has(0, space)}});
  }
  for (const uint32_t request : {TIOCSTI, TIOCLINUX, TIOCSETD}) {
    rules.push_back(
        {"They type into a terminal, or load a driver for it", "ioctl", EPERM, {Is(1, request)}});
  }
  RefuseSetId(rules);
  RefuseOtherSockets(rules);
  return rules;
}

}  // namespace stockade::jail
