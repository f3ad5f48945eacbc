#ifndef STOCKADE_CLI_BATCH_COMMAND_H_
#define STOCKADE_CLI_BATCH_COMMAND_H_

#include <optional>
#include <string>

#include "base/result.h"
#include "cli/sandbox_options.h"

namespace stockade {

struct BatchOptions {
  std::string path;
  std::optional<std::string> jobs;
  std::optional<std::string> out;
  std::optional<std::string> ray;
  SandboxOptions sandbox;
  bool json = false;
};

// `stockade batch`. Gives the exit code.
Result<int> BatchCommand(const BatchOptions& options);

}  // namespace stockade

#endif  // STOCKADE_CLI_BATCH_COMMAND_H_
