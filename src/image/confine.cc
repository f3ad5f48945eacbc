#include "image/confine.h"

#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdint>

#include "base/fd.h"
#include "base/sys.h"
#include "base/sys_jail.h"
#include "image/root_folder.h"

namespace stockade::image {
namespace {

// An xz stream says for itself how much it needs.
constexpr rlim_t kMaxMemory = rlim_t{1} << 30U;

// Spelled out, because distributions' headers are older than their kernels.
constexpr uint64_t kReadFile = 1U << 2U;
constexpr uint64_t kReadFolder = 1U << 3U;
constexpr uint64_t kAllOfVersion2 = (1U << 14U) - 1;
constexpr uint64_t kTruncate = 1U << 14U;  // From version 3.

}  // namespace

Status Confine(int readable, int writable) {
  const auto cannot = [] {
    return ErrnoFailure(ErrorCode::kInternal, "cannot confine the unpacker");
  };
  rlimit memory{};
  if (getrlimit(RLIMIT_AS, &memory) != 0) return cannot();
  memory.rlim_max = memory.rlim_cur = std::min(memory.rlim_cur, kMaxMemory);
  if (setrlimit(RLIMIT_AS, &memory) != 0) return cannot();

  constexpr uint32_t kAskVersion = 1;
  const int version = sys::LandlockCreateRuleset(nullptr, 0, kAskVersion);
  if (version < 2) return {};  // Version 1 forbids every hard link between folders.
  const uint64_t all = kAllOfVersion2 | (version >= 3 ? kTruncate : 0);
  const uint64_t read = kReadFile | (KindIn(readable, "") == FileKind::kFolder ? kReadFolder : 0);
  const Fd ruleset(sys::LandlockCreateRuleset(&all, sizeof all, 0));
  if (!ruleset.valid() || sys::LandlockAllow(ruleset.get(), readable, read) != 0 ||
      sys::LandlockAllow(ruleset.get(), writable, all) != 0 ||
      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      sys::LandlockRestrictSelf(ruleset.get()) != 0) {
    return cannot();
  }
  return {};
}

}  // namespace stockade::image
