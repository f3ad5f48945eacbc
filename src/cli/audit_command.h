// `stockade audit`. Each command prints all that it has to say, and returns the exit code: 0, 1 for
// a broken chain, or 125 if the log cannot be read.
#ifndef STOCKADE_CLI_AUDIT_COMMAND_H_
#define STOCKADE_CLI_AUDIT_COMMAND_H_

#include <optional>
#include <string>

namespace stockade {

struct AuditVerifyOptions {
  std::string path;
  std::optional<std::string> head;
  bool json = false;
};

struct AuditShowOptions {
  std::string path;
  bool json = false;
};

int AuditVerifyCommand(const AuditVerifyOptions& options);
int AuditShowCommand(const AuditShowOptions& options);

}  // namespace stockade

#endif  // STOCKADE_CLI_AUDIT_COMMAND_H_
