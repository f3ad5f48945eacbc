#include "worker/jail.h"

#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <memory>
#include <optional>

#include "base/fd.h"
#include "base/sys.h"
#include "base/text.h"

namespace stockade::worker {
namespace {

struct Rule {
  int call;
  std::optional<scmp_arg_cmp> only_if;
  uint32_t action = SCMP_ACT_ALLOW;
};

scmp_arg_cmp Equals(unsigned argument, uint64_t value) { return {argument, SCMP_CMP_EQ, value, 0}; }

scmp_arg_cmp Masked(unsigned argument, uint64_t mask, uint64_t value) {
  return {argument, SCMP_CMP_MASKED_EQ, mask, value};
}

// Every other call fails with EPERM. The C library copes with that where it merely probes.
std::vector<Rule> Rules(int page_map) {
  constexpr uint64_t kNamespaces = CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC |
                                   CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET;
  return {
      // The channel, and last words.
      {SCMP_SYS(read), Equals(0, STDIN_FILENO)},
      {SCMP_SYS(sendto), Equals(0, STDIN_FILENO)},
      {SCMP_SYS(write), Equals(0, STDERR_FILENO)},
      // Which of its own pages it has written to, to copy or restore them.
      {SCMP_SYS(pread64), Equals(0, static_cast<uint64_t>(page_map))},
      // Memory. All code was loaded before the jail, so nothing may become executable.
      {SCMP_SYS(mmap), Masked(2, PROT_EXEC, 0)},
      {SCMP_SYS(mprotect), Masked(2, PROT_EXEC, 0)},
      {SCMP_SYS(madvise), Equals(2, MADV_DONTNEED)},
      {SCMP_SYS(mremap)},
      {SCMP_SYS(munmap)},
      {SCMP_SYS(brk)},
      // Threads, but no processes. A filter cannot read clone3's flags; ENOSYS leads to clone.
      {SCMP_SYS(clone), Masked(0, CLONE_THREAD | kNamespaces, CLONE_THREAD)},
      {SCMP_SYS(clone3), std::nullopt, SCMP_ACT_ERRNO(ENOSYS)},
      {SCMP_SYS(futex)},
      {SCMP_SYS(rseq)},
      {SCMP_SYS(set_robust_list)},
      {SCMP_SYS(sched_yield)},
      {SCMP_SYS(gettid)},
      {SCMP_SYS(exit)},
      {SCMP_SYS(exit_group)},
      // Wasmtime's traps are signals. abort() signals this process, and no other.
      {SCMP_SYS(rt_sigaction)},
      {SCMP_SYS(rt_sigprocmask)},
      {SCMP_SYS(rt_sigreturn)},
      {SCMP_SYS(sigaltstack)},
      {SCMP_SYS(restart_syscall)},
      {SCMP_SYS(getpid)},
      {SCMP_SYS(tgkill), Equals(0, static_cast<uint64_t>(getpid()))},
      // WASI's clocks and randomness.
      {SCMP_SYS(clock_gettime)},
      {SCMP_SYS(clock_getres)},
      {SCMP_SYS(clock_nanosleep)},
      {SCMP_SYS(getrandom)},
  };
}

Failure Refused(std::string_view step) {
  return ErrnoFailure(ErrorCode::kTierUnavailable, Concat("cannot ", step));
}

// Forbids every access that this kernel's Landlock knows. False if it has none.
Result<bool> ApplyLandlock() {
  constexpr uint32_t kAskVersion = 1;
  const int version = sys::LandlockCreateRuleset(nullptr, 0, kAskVersion);
  if (version < 1) return false;
  // Spelled out, because distributions' headers are older than their kernels.
  const unsigned file_rights =
      13U + (version >= 2 ? 1U : 0U) + (version >= 3 ? 1U : 0U) + (version >= 5 ? 1U : 0U);
  const struct {
    uint64_t files, network, scopes;
  } handled{(uint64_t{1} << file_rights) - 1, version >= 4 ? 3U : 0U, version >= 6 ? 3U : 0U};
  const Fd ruleset(sys::LandlockCreateRuleset(&handled, sizeof handled, 0));
  if (!ruleset.valid() || sys::LandlockRestrictSelf(ruleset.get()) != 0) {
    return Refused("apply Landlock");
  }
  return true;
}

Status ApplySeccomp(int page_map) {
  const std::unique_ptr<void, void (*)(scmp_filter_ctx)> filter(seccomp_init(SCMP_ACT_ERRNO(EPERM)),
                                                                seccomp_release);
  if (!filter) return Refused("make a seccomp filter");
  // A call of another architecture (i386, x32) has other numbers, and so ends the process.
  int result = seccomp_attr_set(filter.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);
  for (const auto& [call, only_if, action] : Rules(page_map)) {
    if (result != 0) break;
    result = seccomp_rule_add_exact_array(filter.get(), action, call, only_if ? 1 : 0,
                                          only_if ? &*only_if : nullptr);
  }
  if (result == 0) result = seccomp_load(filter.get());
  if (result == 0) return {};
  errno = -result;
  return Refused(
      "apply seccomp, which the wasm tier needs (use a kernel with CONFIG_SECCOMP_FILTER)");
}

}  // namespace

Result<std::vector<std::string>> EnterJail(WrittenPages& pages) {
  const rlimit none{0, 0};
  if (chdir("/") != 0) return Refused("leave the working directory");
  if (setrlimit(RLIMIT_CORE, &none) != 0) return Refused("turn off core dumps");
  if (sys::DropCapabilities() != 0) return Refused("drop capabilities");
  pages.Open();
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return Refused("set no_new_privs");
  STOCKADE_TRY(const bool landlocked, ApplyLandlock());
  STOCKADE_CHECK(ApplySeccomp(pages.descriptor()));

  std::vector<std::string> controls = {"webassembly", "no_capabilities", "no_new_privs", "seccomp"};
  if (landlocked) controls.emplace_back("landlock");
  return controls;
}

}  // namespace stockade::worker
