#ifndef STOCKADE_CLI_COMMAND_LINE_H_
#define STOCKADE_CLI_COMMAND_LINE_H_

namespace stockade {

// Parses the arguments, runs the command that they name, and returns the exit code.
int RunCommandLine(int argc, char** argv);

}  // namespace stockade

#endif  // STOCKADE_CLI_COMMAND_LINE_H_
