#include "cli/cpus.h"

#include <sched.h>

#include <algorithm>
#include <charconv>
#include <fstream>

#include "base/text.h"

namespace stockade {

constexpr size_t kMaxJobsAtOnce = 1024;

size_t UsableCpus() {
  cpu_set_t allowed;
  size_t cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  size_t quota = 0;
  size_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    cpus = std::min(cpus, quota / period);
  }
  return std::max<size_t>(cpus, 1);
}

Result<size_t> JobsAtOnce(const std::optional<std::string>& typed) {
  if (!typed) return UsableCpus();
  const std::string_view text = *typed;
  size_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (end == text.end() && count >= 1 && count <= kMaxJobsAtOnce) return count;
  return Failure{ErrorCode::kInvalid, Concat("--jobs must be a whole number from 1 to ",
                                             kMaxJobsAtOnce, ", not \"", text, '"')};
}

}  // namespace stockade
