// What `stockade run` reads before it starts: the program, and the guest's standard input.
#ifndef STOCKADE_CLI_RUN_INPUT_H_
#define STOCKADE_CLI_RUN_INPUT_H_

#include <optional>
#include <string>

#include "base/result.h"
#include "cli/run_command.h"
#include "sandbox/language.h"
#include "sandbox/owner.h"

namespace stockade {

Result<Language> ChooseLanguage(const RunOptions& options);
Result<std::string> ReadProgram(const RunOptions& options);

// A guest gets its input whole, so a pipe is read to its end first. But programs that start us
// often leave a pipe that they never write to or close. Such a pipe is left alone, and nothing is
// given, if the code shows no sign of reading it.
Result<std::optional<std::string>> ReadGuestInput(const RunOptions& options,
                                                  const RunRequest& request);

// Whether a pipe that was left alone has had data since.
bool HasLateInput();

}  // namespace stockade

#endif  // STOCKADE_CLI_RUN_INPUT_H_
