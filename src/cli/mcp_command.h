#ifndef STOCKADE_CLI_MCP_COMMAND_H_
#define STOCKADE_CLI_MCP_COMMAND_H_

#include "base/result.h"
#include "cli/sandbox_options.h"

namespace stockade {

// `stockade mcp`. Serves until its standard input ends, and gives the exit code.
Result<int> McpCommand(SandboxOptions options);

}  // namespace stockade

#endif  // STOCKADE_CLI_MCP_COMMAND_H_
