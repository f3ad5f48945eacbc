#ifndef STOCKADE_CLI_SERVE_COMMAND_H_
#define STOCKADE_CLI_SERVE_COMMAND_H_

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "cli/sandbox_options.h"

namespace stockade {

struct ServeOptions {
  std::optional<std::string> listen;
  std::optional<std::string> tenants;
  std::optional<std::string> certificate;
  std::optional<std::string> private_key;
  std::vector<std::string> hosts;
  std::vector<std::string> quotas;  // Each NAME=VALUE.
  std::optional<std::string> jobs;
  std::optional<std::string> drain;
  SandboxOptions sandbox;
  bool json = false;
};

// `stockade serve`. Gives the exit code.
Result<int> ServeCommand(const ServeOptions& options);

}  // namespace stockade

#endif  // STOCKADE_CLI_SERVE_COMMAND_H_
