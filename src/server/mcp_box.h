// One McpSession for many HTTP requests, whose clients may use the same ids.
#ifndef STOCKADE_SERVER_MCP_BOX_H_
#define STOCKADE_SERVER_MCP_BOX_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "http/feed.h"
#include "serve/mcp_session.h"
#include "server/lease.h"

namespace stockade::server {

class McpBox final : public Lease::State {
 public:
  // A request that is under way. Letting go of it before its response cancels it.
  struct Post {
    Json id;
    Json progress_token;
    bool runs_code = false;
    bool is_streaming = false;
    bool is_padded = false;  // Its reply has begun as JSON, with blank lines for heartbeats.
    // The response, if nothing came before it. Otherwise all is in the feed, as events.
    std::optional<Json> response;
    std::shared_ptr<http::Feed> feed;
  };

  McpBox(EventLoop& loop, Lease& lease);

  // The box must outlive the value.
  std::shared_ptr<Post> Request(Json message);
  // For a notification or a response, after a handshake.
  void Tell(const Json& message);

 private:
  void Withdraw(int64_t serial);
  void Deliver(Json message);

  EventLoop& loop_;
  std::map<int64_t, Post*> posts_;  // By the id, and the progress token, that the session knows.
  int64_t serials_ = 0;
  McpSession session_;
};

}  // namespace stockade::server

#endif  // STOCKADE_SERVER_MCP_BOX_H_
