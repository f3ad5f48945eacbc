#ifndef STOCKADE_CLI_SCAN_COMMAND_H_
#define STOCKADE_CLI_SCAN_COMMAND_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace stockade {

struct ScanOptions {
  std::optional<std::string> path;
  std::optional<std::string> sarif;
  std::optional<std::string> fail_on;
  std::vector<std::string> excluded;
  bool all = false;
  bool json = false;
};

// `stockade scan`. Returns the exit code: 1 for a finding at the level of `fail_on` or above, or
// else 2 if something could not be scanned. `version` is Stockade's.
Result<int> ScanCommand(const ScanOptions& options, std::string_view version);

}  // namespace stockade

#endif  // STOCKADE_CLI_SCAN_COMMAND_H_
