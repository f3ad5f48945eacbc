#ifndef STOCKADE_POLICY_MCP_SERVER_H_
#define STOCKADE_POLICY_MCP_SERVER_H_

#include <chrono>
#include <string>
#include <vector>

#include "base/clock.h"
#include "policy/network.h"

namespace stockade {

// An [mcp.NAME] table: a server whose tools guests may call, through the gate.
struct McpServer {
  bool is_remote() const { return command.empty(); }

  std::string name;
  std::string shown;                                 // Its command or its URL, without secrets.
  Duration timeout = std::chrono::minutes(1);        // For a call.
  Duration start_timeout = std::chrono::minutes(1);  // To start it, and to list its tools.

  std::vector<std::string> command;
  std::string directory;
  std::vector<std::string> variables;  // Its whole environment, each as NAME=VALUE.
  // Where its program may be found, and the paths that its arguments would be if they were any.
  std::vector<std::string> program_paths;
  std::vector<std::string> argument_paths;

  Endpoint endpoint;
  bool tls = false;
  std::string authority;
  std::string target;  // The path and the query.
  HttpHeaders headers;
};

}  // namespace stockade

#endif  // STOCKADE_POLICY_MCP_SERVER_H_
