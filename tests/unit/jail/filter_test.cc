// Runs the compiled filter in an interpreter, so that no refused call ever reaches a kernel.
#include <gtest/gtest.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <csignal>
#include <set>
#include <string>
#include <vector>

#include "base/text.h"
#include "jail/filter/program.h"
#include "jail/filter/rules.h"
#include "jail/kernel_files.h"

namespace stockade::jail {
namespace {

#ifdef __x86_64__
constexpr uint32_t kArchitecture = AUDIT_ARCH_X86_64;
#else
constexpr uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
#endif

uint32_t Verdict(int call, const std::vector<uint64_t>& arguments = {},
                 uint32_t architecture = kArchitecture) {
  seccomp_data data{.nr = call, .arch = architecture};
  std::ranges::copy(arguments, data.args);
  const auto words = std::bit_cast<std::array<uint32_t, sizeof data / 4>>(data);
  uint32_t value = 0;
  for (const sock_filter* step = FilterProgram().filter;; ++step) {
    const auto branch = [&step](bool taken) { step += taken ? step->jt : step->jf; };
    switch (step->code) {
      case BPF_LD | BPF_ABS:
        value = words.at(step->k / 4);
        break;
      case BPF_ALU | BPF_AND:
        value &= step->k;
        break;
      case BPF_JMP:
        step += step->k;
        break;
      case BPF_JMP | BPF_JEQ:
        branch(value == step->k);
        break;
      case BPF_JMP | BPF_JGT:
        branch(value > step->k);
        break;
      case BPF_JMP | BPF_JGE:
        branch(value >= step->k);
        break;
      default:
        EXPECT_EQ(step->code, BPF_RET);
        return step->k;
    }
  }
}

constexpr uint32_t Error(uint32_t number) { return SECCOMP_RET_ERRNO | number; }

TEST(Filter, AllowsExactlyTheListedCalls) {
  std::set<int> listed;
  for (const Allowance& rule : Allowances()) {
    for (const std::string_view name : PartsOf(rule.calls, ' ')) {
      listed.insert(seccomp_syscall_resolve_name(std::string(name).c_str()));
    }
  }
  for (int call = 0; call < 1024; ++call) {
    EXPECT_EQ(Verdict(call, {AF_UNIX}) == SECCOMP_RET_ALLOW, listed.contains(call)) << call;
  }
}

TEST(Filter, AllowsOrdinaryCalls) {
  for (const int call : {SYS_read, SYS_openat, SYS_execve, SYS_futex, SYS_mmap, SYS_getrandom}) {
    EXPECT_EQ(Verdict(call), SECCOMP_RET_ALLOW) << call;
  }
}

TEST(Filter, RefusesWhatReachesBeyondTheSandbox) {
  for (const int call : {SYS_ptrace, SYS_bpf, SYS_keyctl, SYS_add_key, SYS_io_uring_setup,
                         SYS_unshare, SYS_setns, SYS_mount, SYS_perf_event_open}) {
    EXPECT_EQ(Verdict(call), Error(EPERM)) << call;
  }
}

TEST(Filter, HasNeverHeardOfUnlistedCalls) {
  for (const int call : {SYS_clone3, SYS_openat2, 1000}) EXPECT_EQ(Verdict(call), Error(ENOSYS));
}

TEST(Filter, AllowsClonesButNoNamespaces) {
  EXPECT_EQ(Verdict(SYS_clone, {CLONE_VM | CLONE_THREAD}), SECCOMP_RET_ALLOW);
  for (const uint64_t flag : {CLONE_NEWUSER, CLONE_NEWNS, CLONE_NEWNET, CLONE_NEWPID}) {
    EXPECT_EQ(Verdict(SYS_clone, {flag | SIGCHLD}), Error(EPERM));
  }
}

TEST(Filter, ReadsAnIntAsTheKernelDoes) {
  EXPECT_EQ(Verdict(SYS_ioctl, {0, TIOCGWINSZ}), SECCOMP_RET_ALLOW);
  EXPECT_EQ(Verdict(SYS_socket, {AF_INET6, SOCK_STREAM | SOCK_CLOEXEC}), SECCOMP_RET_ALLOW);
  for (const uint64_t upper : {uint64_t{0}, uint64_t{1} << 32U}) {
    EXPECT_EQ(Verdict(SYS_ioctl, {0, upper | TIOCSTI}), Error(EPERM));
    EXPECT_EQ(Verdict(SYS_socket, {upper | AF_VSOCK}), Error(EAFNOSUPPORT));
    EXPECT_EQ(Verdict(SYS_socket, {upper | AF_APPLETALK}), Error(EAFNOSUPPORT));
  }
}

TEST(Filter, KillsCallsOfOtherArchitectures) {
  EXPECT_EQ(Verdict(SYS_read, {}, AUDIT_ARCH_I386), SECCOMP_RET_KILL_PROCESS);
#ifdef __x86_64__
  EXPECT_EQ(Verdict(SYS_read | __X32_SYSCALL_BIT), SECCOMP_RET_KILL_PROCESS);
#endif
}

}  // namespace
}  // namespace stockade::jail
