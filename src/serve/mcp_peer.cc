#include "serve/mcp_peer.h"

#include <algorithm>

namespace stockade {

int64_t McpPeer::Open(Json id) {
  open_.emplace(++serials_, std::move(id));
  return serials_;
}

std::optional<int64_t> McpPeer::Withdraw(const Json& id) {
  const auto found =
      std::ranges::find_if(open_, [&id](const auto& one) { return one.second == id; });
  if (found == open_.end()) return std::nullopt;
  return open_.extract(found).key();
}

void McpPeer::Reply(const McpRequest& request, Json result) {
  const auto entry = open_.extract(request.serial);
  if (entry.empty()) return;
  if (request.stateless) {
    if (result.Find("resultType") == nullptr) result.Set("resultType", "complete");
    result.Set("_meta", Json::Object{{std::string(mcp::kServerKey), mcp::Identity()}});
  }
  Send(mcp::Response(entry.mapped(), std::move(result)));
}

void McpPeer::Refuse(const McpRequest& request, mcp::RpcCode code, std::string_view why,
                     Json data) {
  const auto entry = open_.extract(request.serial);
  if (!entry.empty()) Send(mcp::ErrorResponse(entry.mapped(), code, why, std::move(data)));
}

}  // namespace stockade
