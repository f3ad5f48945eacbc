// The system calls that a guest may make. A call must be allowed, and match no refusal. Any other
// fails with ENOSYS, as on an older kernel, and one of another architecture kills the process.
#ifndef STOCKADE_JAIL_FILTER_RULES_H_
#define STOCKADE_JAIL_FILTER_RULES_H_

#include <cstdint>
#include <string_view>
#include <vector>

namespace stockade::jail {

struct Allowance {
  std::string_view reason;
  std::string_view calls;  // Names, between spaces. An architecture need not have them all.
};

struct Condition {
  unsigned argument = 0;
  uint64_t mask = 0;   // The argument's bits under this mask equal `value`.
  uint64_t value = 0;  // Without a mask, the argument is above it.
};

struct Refusal {
  std::string_view reason;
  std::string_view calls;
  int error = 0;
  std::vector<Condition> conditions;  // All must hold.
};

std::vector<Allowance> Allowances();
std::vector<Refusal> Refusals();

}  // namespace stockade::jail

#endif  // STOCKADE_JAIL_FILTER_RULES_H_
