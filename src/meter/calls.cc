#include "meter/calls.h"

#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/text.h"

namespace stockade::meter {
namespace {

using enum CallRule::When;

// From here on, the numbers only tell the kernel to make a call again.
constexpr int kFirstInternalError = 512;
// Programs get these all the time: when they wait, ask for a terminal, or start a thread (clone3).
constexpr std::array kNoFailures = {EINTR, ETIMEDOUT, EINPROGRESS, ENOTTY, ENOSYS};
// From these, "try again" means that the table of processes is full.
constexpr std::array kForks = {SYS_clone, SYS_fork, SYS_vfork};
constexpr std::array kRefusals = {EACCES, EROFS};

bool Has(const auto& numbers, int64_t number) { return std::ranges::count(numbers, number) != 0; }

// "(id == 1 || id == 2)", or with `sign` -1, of the negated numbers.
std::string AnyOf(std::string_view field, const auto& numbers, int sign = 1) {
  std::string text;
  for (const int number : numbers) {
    text += Concat(text.empty() ? "(" : " || ", field, " == ", sign * number);
  }
  return text + ')';
}

}  // namespace

bool CallRule::Matches(int64_t call, int64_t result) const {
  if (!calls.empty() && !Has(calls, call)) return false;
  switch (when) {
    case kAlways:
      return true;
    case kSucceeded:
      return result >= 0;
    case kGotSome:
      return result > 0;
    case kRefused:
      return result < 0 && result > -kFirstInternalError && Has(kRefusals, -result);
    case kFailed:
      return result < 0 && result > -kFirstInternalError && !Has(kNoFailures, -result) &&
             (result != -EAGAIN || Has(kForks, call));
  }
  return false;
}

std::string CallRule::Filter() const {
  std::string which = calls.empty() ? "" : AnyOf("id", calls);
  const std::string and_which = calls.empty() ? "" : " && " + which;
  switch (when) {
    case kAlways:
      return which;
    case kSucceeded:
      return "ret >= 0" + and_which;
    case kGotSome:
      return "ret > 0" + and_which;
    case kRefused:
      return AnyOf("ret", kRefusals, -1) + and_which;
    case kFailed:
      return Concat("ret < 0 && ret > ", -kFirstInternalError, " && !",
                    AnyOf("ret", kNoFailures, -1), " && (ret != ", -EAGAIN, " || ",
                    AnyOf("id", kForks), ')', and_which);
  }
  return {};
}

// The commonest calls come first in each list, since the kernel stops at a match.
std::span<const CallRule> CallRules() {
  static const std::vector<CallRule> kRules = {
      {Figure::kSyscalls, kAlways},
      {Figure::kFailedCalls, kFailed},
      {Figure::kFilesRefused, kRefused},
      {Figure::kLookups,
       kAlways,
       {SYS_newfstatat, SYS_statx, SYS_stat, SYS_lstat, SYS_access, SYS_faccessat, SYS_faccessat2}},
      {Figure::kReads,
       kGotSome,
       {SYS_read, SYS_pread64, SYS_getdents64, SYS_recvfrom, SYS_recvmsg, SYS_readv, SYS_preadv,
        SYS_preadv2, SYS_recvmmsg}},
      {Figure::kWrites,
       kSucceeded,
       {SYS_write,     SYS_writev,   SYS_pwrite64,        SYS_sendto,    SYS_sendmsg,
        SYS_sendfile,  SYS_splice,   SYS_copy_file_range, SYS_mkdir,     SYS_mkdirat,
        SYS_rmdir,     SYS_unlink,   SYS_unlinkat,        SYS_rename,    SYS_renameat,
        SYS_renameat2, SYS_link,     SYS_linkat,          SYS_symlink,   SYS_symlinkat,
        SYS_chmod,     SYS_fchmodat, SYS_fchownat,        SYS_utimensat, SYS_fchmod,
        SYS_fchown,    SYS_chown,    SYS_lchown,          SYS_pwritev,   SYS_pwritev2,
        SYS_sendmmsg,  SYS_truncate, SYS_ftruncate,       SYS_fallocate}},
      {Figure::kFilesOpened, kSucceeded, {SYS_openat, SYS_open, SYS_creat}},
      {Figure::kExecs, kSucceeded, {SYS_execve, SYS_execveat}},
      {Figure::kConnects, kAlways, {SYS_connect}},
  };
  return kRules;
}

}  // namespace stockade::meter
