#include "jail/landlock.h"

#include <sys/stat.h>

#include <cerrno>
#include <cstdint>
#include <string>

#include "base/sys.h"
#include "base/sys_jail.h"
#include "jail/kernel_files.h"

namespace stockade::jail {
namespace {

// Spelled out, because distributions' headers are older than their kernels.
constexpr uint64_t kExecute = 1U << 0U;
constexpr uint64_t kWriteFile = 1U << 1U;
constexpr uint64_t kReadFile = 1U << 2U;
constexpr uint64_t kReadFolder = 1U << 3U;
constexpr uint64_t kMakeDevices = (1U << 6U) | (1U << 11U);
constexpr uint64_t kAllOfVersion2 = (1U << 14U) - 1;
constexpr uint64_t kTruncate = 1U << 14U;           // From version 3.
constexpr uint64_t kAbstractSocketsAndSignals = 3;  // Scopes, from version 6.
constexpr uint64_t kOutsideSockets = 1U << 16U;     // From version 9.

Status Allow(const Fd& ruleset, const std::string& path, uint64_t rights) {
  const Fd place(open(path.c_str(), O_PATH | O_CLOEXEC));
  if (!place.valid() && errno == ENOENT) return {};  // A mount covers it.
  struct stat status{};
  if (fstat(place.get(), &status) == 0 && !S_ISDIR(status.st_mode)) {
    rights &= kWriteFile | kTruncate;
  }
  if (sys::LandlockAllow(ruleset.get(), place.get(), rights) == 0) return {};
  return Cannot("add a Landlock rule for " + path);
}

}  // namespace

Result<std::vector<std::string_view>> ApplyLandlock(const Spec& spec) {
  constexpr uint32_t kAskVersion = 1;
  const int version = sys::LandlockCreateRuleset(nullptr, 0, kAskVersion);
  // Version 1 forbids every rename between folders, which ordinary programs need.
  if (version < 2) return std::vector<std::string_view>();

  const uint64_t files = kAllOfVersion2 | (version >= 3 ? kTruncate : 0);
  const struct {
    uint64_t files, network, scopes;
  } handled{files | (version >= 9 ? kOutsideSockets : 0), 0,
            version >= 6 ? kAbstractSocketsAndSignals : 0};
  const Fd ruleset(sys::LandlockCreateRuleset(&handled, sizeof handled, 0));
  if (!ruleset.valid()) return Cannot("make a Landlock ruleset");

  STOCKADE_CHECK(Allow(ruleset, "/", kExecute | kReadFile | kReadFolder));
  for (const Step& step : spec.steps) {
    using enum Step::Kind;
    if (step.kind == kScratch || step.write) {
      STOCKADE_CHECK(Allow(ruleset, step.guest, files & ~kMakeDevices));
    } else if (step.kind == kDevice || step.kind == kTerminals || step.kind == kProc) {
      STOCKADE_CHECK(Allow(ruleset, step.guest, files & (kWriteFile | kTruncate)));
    }
  }
  if (sys::LandlockRestrictSelf(ruleset.get()) != 0) return Cannot("apply Landlock");

  std::vector<std::string_view> controls = {"landlock"};
  if (version >= 9) controls.emplace_back("landlock_sockets");
  return controls;
}

}  // namespace stockade::jail
