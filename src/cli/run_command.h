#ifndef STOCKADE_CLI_RUN_COMMAND_H_
#define STOCKADE_CLI_RUN_COMMAND_H_

#include <optional>
#include <string>

#include "base/result.h"
#include "cli/sandbox_options.h"

namespace stockade {

struct RunOptions {
  std::optional<std::string> file;
  std::optional<std::string> code;
  std::optional<std::string> language;
  std::optional<std::string> displays;
  SandboxOptions sandbox;
  bool wait_for_stdin = false;
  bool json = false;
};

// `stockade run`. Gives the exit code.
Result<int> RunCommand(const RunOptions& options);

}  // namespace stockade

#endif  // STOCKADE_CLI_RUN_COMMAND_H_
