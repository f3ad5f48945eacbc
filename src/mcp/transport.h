// One connection to an MCP server.
#ifndef STOCKADE_MCP_TRANSPORT_H_
#define STOCKADE_MCP_TRANSPORT_H_

#include <memory>
#include <string>

#include "base/event_loop.h"
#include "base/json.h"
#include "base/result.h"
#include "base/task.h"
#include "egress/network.h"
#include "policy/mcp_server.h"

namespace stockade::mcp {

// Failures are kNetwork, and their messages follow the server's name: "exited with code 1".
// Callers bound the time. Only HTTP uses the headers.
class Transport {
 public:
  virtual ~Transport() = default;

  // Gives the response, which has a result or an error. The request's id is an integer.
  virtual Task<Result<Json>> Exchange(Json request, HttpHeaders headers) = 0;
  virtual Task<Status> Notify(Json notification, HttpHeaders headers) = 0;

  // Whether only a new connection can help.
  virtual bool ended() const = 0;
  // The end of what it printed on stderr, which is for the owner and never for a guest.
  virtual std::string LastWords() const { return {}; }
};

inline Failure Unreadable(const Failure& why) {
  return {ErrorCode::kNetwork, "sent an answer that cannot be read: " + why.message};
}

Result<std::shared_ptr<Transport>> StartCommand(EventLoop& loop, const McpServer& server);
// All must outlive it.
std::shared_ptr<Transport> MakeHttpTransport(EventLoop& loop, Network& network,
                                             const NetworkPolicy& policy, const McpServer& server);

}  // namespace stockade::mcp

#endif  // STOCKADE_MCP_TRANSPORT_H_
