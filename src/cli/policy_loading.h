// What the commands that make sandboxes do with their options.
#ifndef STOCKADE_CLI_POLICY_LOADING_H_
#define STOCKADE_CLI_POLICY_LOADING_H_

#include <string>
#include <string_view>

#include "base/result.h"
#include "cli/sandbox_options.h"

namespace stockade {

Result<PolicySource> LoadPolicySource(const SandboxOptions& options);
// $XDG_STATE_HOME/stockade/NAME.jsonl, whose folder it makes.
Result<std::string> LogInStateFolder(std::string_view name);

}  // namespace stockade

#endif  // STOCKADE_CLI_POLICY_LOADING_H_
