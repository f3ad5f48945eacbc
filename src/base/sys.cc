#include "base/sys.h"

#include <linux/capability.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace stockade::sys {

int OpenAt2(int directory, const char* path, uint64_t flags, uint64_t mode, uint64_t resolve) {
  const open_how how{.flags = flags, .mode = mode, .resolve = resolve};
  return static_cast<int>(syscall(SYS_openat2, directory, path, &how, sizeof how));
}

int LandlockCreateRuleset(const void* attributes, size_t size, uint32_t flags) {
  return static_cast<int>(syscall(SYS_landlock_create_ruleset, attributes, size, flags));
}

int LandlockRestrictSelf(int ruleset) {
  return static_cast<int>(syscall(SYS_landlock_restrict_self, ruleset, 0));
}

int DropCapabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  return static_cast<int>(syscall(SYS_capset, &header, none.data()));
}

}  // namespace stockade::sys
