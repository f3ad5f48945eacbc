#include "vm/tools.h"

#include <utility>

#include "base/text.h"
#include "environment/command.h"

namespace stockade::vm {

Result<std::string> RunTool(environment::Strings arguments, std::string_view remedy,
                            const environment::Context& context, const std::string& folder) {
  const std::string name = arguments[0];
  arguments[0] = environment::FindProgram(name);
  if (arguments[0].empty()) arguments[0] = "/usr/sbin/" + name;
  if (!environment::Exists(arguments[0])) {
    return Failure{ErrorCode::kTierUnavailable,
                   Concat("the microvm tier needs ", name, ", which is not on the PATH: ", remedy)};
  }
  // A download may be silent for long, and apt has time limits of its own.
  arguments.insert(arguments.begin(), {"/usr/bin/env", "--chdir", folder});
  Result<std::string> output = environment::Run(
      {.arguments = std::move(arguments), .variables = {"LC_ALL=C"}, .patient = name == "apt-get"},
      context);
  if (output.ok()) return output;
  return Failure{ErrorCode::kTierUnavailable, Concat(name, " failed: ", output.failure().message)};
}

}  // namespace stockade::vm
