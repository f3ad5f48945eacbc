#ifndef STOCKADE_CLI_SANDBOX_OPTIONS_H_
#define STOCKADE_CLI_SANDBOX_OPTIONS_H_

#include <functional>
#include <optional>
#include <string>

#include "policy/source.h"

namespace stockade {

// The options that `run`, `exec`, `batch` and `mcp` share, as typed.
struct SandboxOptions {
  std::optional<std::string> policy;
  std::optional<std::string> tier;
  std::optional<std::string> tools;
  PolicyOverrides overrides;
  // Gives the audit log's path if nothing else does. Without it, the log is then in memory.
  std::function<Result<std::string>()> usual_log;
};

}  // namespace stockade

#endif  // STOCKADE_CLI_SANDBOX_OPTIONS_H_
