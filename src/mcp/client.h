#ifndef STOCKADE_MCP_CLIENT_H_
#define STOCKADE_MCP_CLIENT_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/waiting.h"
#include "mcp/transport.h"

namespace stockade::mcp {

// Speaks to one server, in the protocol version that it has. It connects at the first request, and
// anew at the first after the server has ended. A request is sent again only to go on with it, when
// the server asks for that.
class Client {
 public:
  // All must outlive it, and it must outlive its tasks.
  Client(EventLoop& loop, Network& network, const NetworkPolicy& policy, const McpServer& server)
      : loop_(loop), network_(network), policy_(policy), server_(server), tasks_(loop) {}

  // Gives the result. Failures are kNetwork, and their messages follow the server's name.
  Task<Result<Json>> Ask(std::string method, Json params, HttpHeaders headers, Duration limit);

  std::string LastWords() const { return link_.transport ? link_.transport->LastWords() : ""; }

 private:
  // A request keeps a copy, since another may connect anew meanwhile.
  struct Link {
    std::shared_ptr<Transport> transport;
    std::string version;  // Empty while `initialize` is on its way.
  };

  Task<Status> Reach();
  Task<Status> Reconnect();
  Task<Status> Connect();
  Status OpenTransport();
  Task<Status> Initialize();
  Task<Result<Json>> Exchange(Link link, std::string method, Json params, HttpHeaders headers,
                              Duration limit);
  Task<Status> Notify(Link link, Json notification);

  EventLoop& loop_;
  Network& network_;
  const NetworkPolicy& policy_;
  const McpServer& server_;
  Link link_;
  Status connected_ = Failure();
  std::vector<std::function<void()>> waiting_;  // For the connection that is being made.
  int64_t requests_ = 0;
  TaskSet tasks_;
};

}  // namespace stockade::mcp

#endif  // STOCKADE_MCP_CLIENT_H_
