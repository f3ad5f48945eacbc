#ifndef STOCKADE_SERVE_EQUIPMENT_H_
#define STOCKADE_SERVE_EQUIPMENT_H_

#include <functional>
#include <memory>
#include <string>

#include "base/event_loop.h"
#include "base/task.h"
#include "sandbox/supervisor.h"

namespace stockade {

namespace mcp {
class Sources;
}

// A profile, with the MCP servers that some of its tools come from.
struct Equipment {
  // As Profile::Make, with the tools of the policy's servers added. It waits only if there are any.
  static Task<Result<Equipment>> Make(EventLoop& loop, Supervisor& supervisor, Policy policy,
                                      Json tools, std::string tier);

  // Takes the servers' calls from `owner`, which then keeps them running. `find` gives the sandbox
  // that is to be answered, or null once it is closed.
  Owner Serve(Owner owner, std::function<Sandbox*()> find) const;

  std::shared_ptr<const Profile> profile;
  std::shared_ptr<mcp::Sources> sources;  // Null without servers.
};

}  // namespace stockade

#endif  // STOCKADE_SERVE_EQUIPMENT_H_
