// Translates between the shell's text and a run's inputs and outcome.
#ifndef STOCKADE_AGENT_SHELL_TEXT_H_
#define STOCKADE_AGENT_SHELL_TEXT_H_

#include <string>
#include <string_view>

#include "base/json.h"
#include "base/result.h"

namespace stockade::agent {

// A value as the shell sees it: a string, bytes, a number or a date as it is, null as nothing, and
// anything else as JSON.
std::string TextOf(const Json& value);

// The script that turns Run's head into variables.
Result<std::string> AssignmentsOf(std::string_view inputs);

// Done's head for a command that ended with `exit_code`, and whose stderr ended with `errors`.
Json OutcomeOf(int exit_code, std::string_view errors, bool saw_denial);

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_SHELL_TEXT_H_
