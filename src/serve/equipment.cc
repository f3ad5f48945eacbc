#include "serve/equipment.h"

#include <utility>

#include "mcp/sources.h"

namespace stockade {

Task<Result<Equipment>> Equipment::Make(EventLoop& loop, Supervisor& supervisor, Policy policy,
                                        Json tools, std::string tier) {
  Equipment equipment;
  if (tools.is_null()) tools = Json::Array();
  if (!policy.mcp_servers.empty() && tools.array() != nullptr) {
    equipment.sources = std::make_shared<mcp::Sources>(loop, supervisor.network(), policy);
    STOCKADE_CO_TRY(Json::Array listed, co_await equipment.sources->List());
    for (Json& tool : listed) tools.array()->push_back(std::move(tool));
  }
  STOCKADE_CO_TRY(equipment.profile, Profile::Make(std::move(policy), tools, tier));
  co_return equipment;
}

Owner Equipment::Serve(Owner owner, std::function<Sandbox*()> find) const {
  if (sources == nullptr) return owner;
  owner.on_call = [servers = sources, own = std::move(owner.on_call),
                   find = std::move(find)](const ToolRequest& request) {
    if (!servers->Has(request.tool)) return own(request);
    servers->Call(request.tool, request.arguments,
                  [find, call = request.call](bool ok, std::string result) {
                    if (Sandbox* sandbox = find()) sandbox->Return(call, ok, std::move(result));
                  });
  };
  return owner;
}

}  // namespace stockade
