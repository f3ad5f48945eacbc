// Stands between the supervisor and an MCP server's process, so that the server and its children
// end with the supervisor, even if that is killed.
#ifndef STOCKADE_MCP_KEEPER_H_
#define STOCKADE_MCP_KEEPER_H_

#include <string>
#include <string_view>
#include <vector>

namespace stockade::mcp {

// The hidden command of our own executable that calls Keep.
constexpr std::string_view kKeeperCommand = "keep-mcp-server";

// Returns at once, and goes on in a child. Descriptors 0 to 2 are the server's. 3 is a socket, on
// which it says how the server ended; when its far end closes, the server is stopped.
int Keep(std::vector<std::string> command);

}  // namespace stockade::mcp

#endif  // STOCKADE_MCP_KEEPER_H_
