// `stockade top`: the live sandboxes of all this user's supervisors, and a way to kill one.
#ifndef STOCKADE_CLI_TOP_COMMAND_H_
#define STOCKADE_CLI_TOP_COMMAND_H_

#include <optional>
#include <string>

#include "base/result.h"

namespace stockade {

struct TopOptions {
  std::optional<std::string> kill;  // An id, or its start.
  bool once = false;
  bool json = false;
};

// Returns the exit code.
Result<int> TopCommand(const TopOptions& options);

}  // namespace stockade

#endif  // STOCKADE_CLI_TOP_COMMAND_H_
