// An MCP client, and those of its requests that wait for an answer.
#ifndef STOCKADE_SERVE_MCP_PEER_H_
#define STOCKADE_SERVE_MCP_PEER_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/json.h"
#include "mcp/protocol.h"

namespace stockade {

struct McpRequest {
  int64_t serial = 0;  // Unlike its id, it is never used again.
  bool stateless = false;
  bool can_ask = false;  // Whether the client can put a question to its user.
  Json progress_token;
};

class McpPeer {
 public:
  using Write = std::function<void(Json message)>;

  explicit McpPeer(Write write) : write_(std::move(write)) {}

  void Send(Json message) const { write_(std::move(message)); }

  // Gives the request's serial number.
  int64_t Open(Json id);
  // Nothing if that id is not open. From now on, answers to it are dropped.
  std::optional<int64_t> Withdraw(const Json& id);
  bool Awaits(const McpRequest& request) const { return open_.contains(request.serial); }
  size_t open() const { return open_.size(); }

  void Reply(const McpRequest& request, Json result);
  void Refuse(const McpRequest& request, mcp::RpcCode code, std::string_view why, Json data = {});

 private:
  Write write_;
  std::map<int64_t, Json> open_;  // The ids, by serial number.
  int64_t serials_ = 0;
};

}  // namespace stockade

#endif  // STOCKADE_SERVE_MCP_PEER_H_
