#ifndef STOCKADE_JAIL_CPU_QUOTA_H_
#define STOCKADE_JAIL_CPU_QUOTA_H_

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace stockade::jail {

// A number of CPUs as a cgroup takes it: in microseconds, and within the kernel's bounds.
struct CpuQuota {
  static CpuQuota For(double cpus) {
    constexpr int64_t kLeast = 1000;
    const int64_t period = cpus < 0.01 ? 1'000'000 : 100'000;
    return {std::max<int64_t>(std::llround(cpus * static_cast<double>(period)), kLeast), period};
  }

  int64_t quota = 0;
  int64_t period = 0;
};

}  // namespace stockade::jail

#endif  // STOCKADE_JAIL_CPU_QUOTA_H_
