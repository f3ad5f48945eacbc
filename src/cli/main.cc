#include <fcntl.h>
#include <unistd.h>

#include <exception>
#include <string_view>

#include "cli/command_line.h"
#include "cli/failure_exit.h"
#include "cli/supervise_command.h"
#include "mcp/keeper.h"

namespace {

// Otherwise a file that we open, such as the audit log, could become the guest's standard output.
void FillClosedStandardDescriptors() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd) _exit(stockade::kFailureExit);
  }
}

}  // namespace

int main(int argc, char** argv) {
  FillClosedStandardDescriptors();
  try {
    // The SDK waits for this on every first use, so it skips the parser's set-up.
    if (argc == 2 && std::string_view(argv[1]) == "supervise") return stockade::SuperviseCommand();
    if (argc > 2 && argv[1] == stockade::mcp::kKeeperCommand) {
      return stockade::mcp::Keep({argv + 2, argv + argc});
    }
    return stockade::RunCommandLine(argc, argv);
  } catch (const std::exception& error) {
    return stockade::ReportFailure({stockade::ErrorCode::kInternal, error.what()}, false);
  }
}
