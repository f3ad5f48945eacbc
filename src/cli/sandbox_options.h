#ifndef STOCKADE_CLI_SANDBOX_OPTIONS_H_
#define STOCKADE_CLI_SANDBOX_OPTIONS_H_

#include <optional>
#include <string>

#include "policy/source.h"

namespace stockade {

// The options that `run`, `exec` and `batch` share, as typed.
struct SandboxOptions {
  std::optional<std::string> policy;
  std::optional<std::string> tier;
  std::optional<std::string> tools;
  PolicyOverrides overrides;
};

}  // namespace stockade

#endif  // STOCKADE_CLI_SANDBOX_OPTIONS_H_
