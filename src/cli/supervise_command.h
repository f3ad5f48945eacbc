#ifndef STOCKADE_CLI_SUPERVISE_COMMAND_H_
#define STOCKADE_CLI_SUPERVISE_COMMAND_H_

namespace stockade {

// The private `stockade supervise`: serves the owner on standard input until it has gone. Returns
// the exit code.
int SuperviseCommand();

}  // namespace stockade

#endif  // STOCKADE_CLI_SUPERVISE_COMMAND_H_
