// The system calls that glibc does not wrap. Each returns what the kernel does: -1 with errno.
#ifndef STOCKADE_BASE_SYS_H_
#define STOCKADE_BASE_SYS_H_

#include <cstddef>
#include <cstdint>

namespace stockade::sys {

int OpenAt2(int directory, const char* path, uint64_t flags, uint64_t mode, uint64_t resolve);
int LandlockCreateRuleset(const void* attributes, size_t size, uint32_t flags);
int LandlockRestrictSelf(int ruleset);
int DropCapabilities();

}  // namespace stockade::sys

#endif  // STOCKADE_BASE_SYS_H_
