#ifndef STOCKADE_CLI_SELFTEST_COMMAND_H_
#define STOCKADE_CLI_SELFTEST_COMMAND_H_

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

namespace stockade {

struct SelftestOptions {
  std::optional<std::string> policy;
  std::vector<std::string> tiers;  // Empty for the policy's.
  bool json = false;
};

// `stockade selftest`. Returns the exit code: 1 if a boundary fails.
Result<int> SelftestCommand(const SelftestOptions& options);

}  // namespace stockade

#endif  // STOCKADE_CLI_SELFTEST_COMMAND_H_
