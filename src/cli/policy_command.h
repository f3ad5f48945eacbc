#ifndef STOCKADE_CLI_POLICY_COMMAND_H_
#define STOCKADE_CLI_POLICY_COMMAND_H_

#include <string>

namespace stockade {

struct PolicyCheckOptions {
  std::string path;
  bool json = false;
};

// `stockade policy check`. Prints all that it has to say, and returns the exit code: 0 for a valid
// policy, or 1.
int PolicyCheckCommand(const PolicyCheckOptions& options);

struct PolicySuggestOptions {
  std::string path;  // Of an audit log.
  bool json = false;
};

// `stockade policy suggest`. The exit code is 1 if the log's chain is broken.
int PolicySuggestCommand(const PolicySuggestOptions& options);

}  // namespace stockade

#endif  // STOCKADE_CLI_POLICY_COMMAND_H_
