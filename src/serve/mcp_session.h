// Serves one sandbox to one MCP client, in the protocol version that each request uses.
#ifndef STOCKADE_SERVE_MCP_SESSION_H_
#define STOCKADE_SERVE_MCP_SESSION_H_

#include <optional>
#include <string>
#include <string_view>

#include "base/waiting.h"
#include "sandbox/sandbox.h"
#include "serve/mcp_peer.h"
#include "serve/mcp_runs.h"

namespace stockade {

// The sandbox must outlive it.
class McpSession {
 public:
  McpSession(EventLoop& loop, Sandbox& sandbox, McpPeer::Write write)
      : sandbox_(sandbox),
        peer_(std::move(write)),
        runs_(loop, sandbox, peer_),
        prompts_(loop),
        tasks_(loop) {}

  // Whatever the line holds, the session goes on.
  void Receive(const mcp::Line& line);
  void Receive(const Json& message);
  // The sandbox's on_approve.
  void Ask(const ToolRequest& call) { runs_.Ask(call); }
  bool idle() const { return peer_.open() == 0; }

 private:
  void OnRequest(Json id, std::string_view method, const Json& params);
  bool Identify(McpRequest& request, std::string_view method, const Json& params);
  Json Initialize(const Json& params);
  Task<Status> ListTools(McpRequest request);
  void CallTool(const McpRequest& request, const Json& params);
  Task<Result<Json>> Perform(std::string name, Json arguments);
  Task<Status> ReplyWith(McpRequest request, Task<Result<Json>> work);

  Sandbox& sandbox_;
  McpPeer peer_;
  McpRuns runs_;
  std::optional<Json> capabilities_;  // The client's, after a handshake.
  Turnstile prompts_;                 // Each may start a tier on trial.
  TaskSet tasks_;
};

}  // namespace stockade

#endif  // STOCKADE_SERVE_MCP_SESSION_H_
