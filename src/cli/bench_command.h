// `stockade bench`: what each tier costs on this machine, so that a user can choose.
#ifndef STOCKADE_CLI_BENCH_COMMAND_H_
#define STOCKADE_CLI_BENCH_COMMAND_H_

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

namespace stockade {

struct BenchOptions {
  std::vector<std::string> tiers;  // By default those that the policy states, or else all.
  std::optional<std::string> policy;
  std::optional<std::string> chart;
  bool json = false;
};

// Prints its answer, and returns the exit code.
Result<int> BenchCommand(const BenchOptions& options);

}  // namespace stockade

#endif  // STOCKADE_CLI_BENCH_COMMAND_H_
