#ifndef STOCKADE_CLI_EXEC_COMMAND_H_
#define STOCKADE_CLI_EXEC_COMMAND_H_

#include <string>
#include <vector>

#include "base/result.h"
#include "cli/sandbox_options.h"

namespace stockade {

struct ExecOptions {
  std::vector<std::string> command;
  SandboxOptions sandbox;
  bool always_read_stdin = false;
  bool json = false;
};

// `stockade exec`. Gives the exit code.
Result<int> ExecCommand(const ExecOptions& options);

}  // namespace stockade

#endif  // STOCKADE_CLI_EXEC_COMMAND_H_
