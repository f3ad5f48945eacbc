// Runs a program of the host's, and blocks.
#ifndef STOCKADE_ENVIRONMENT_COMMAND_H_
#define STOCKADE_ENVIRONMENT_COMMAND_H_

#include <string>

#include "base/result.h"
#include "environment/host.h"

namespace stockade::environment {

struct Command {
  Strings arguments;
  Strings variables;     // NAME=VALUE, on top of the host's.
  bool patient = false;  // Whether it may take more than a minute.
  OnLine on_line;        // For its standard output, if that is not to be returned.
};

// Runs it in `/`, with a standard input that ends when we do. It fails with kInvalid, and the end
// of its stderr, if the program is at fault; any other failure may pass.
Result<std::string> Run(const Command& command, const Context& context);

}  // namespace stockade::environment

#endif  // STOCKADE_ENVIRONMENT_COMMAND_H_
