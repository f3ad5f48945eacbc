// The tools of a policy's MCP servers. They are listed once, so no server can change one later.
#ifndef STOCKADE_MCP_SOURCES_H_
#define STOCKADE_MCP_SOURCES_H_

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/waiting.h"
#include "gate/redactor.h"
#include "mcp/client.h"
#include "mcp/mirrored_headers.h"
#include "policy/policy.h"

namespace stockade::mcp {

// Destroying it stops the servers that it started.
class Sources {
 public:
  // As Sandbox::Return takes them. Neither holds a secret of the policy's.
  using Done = std::function<void(bool ok, std::string result)>;

  // The policy has at least one server. `loop` and `network` must outlive this.
  Sources(EventLoop& loop, Network& network, const Policy& policy);

  // Starts all servers at once, and gives their tools as in docs/protocols.md.
  Task<Result<Json::Array>> List();

  bool Has(std::string_view tool) const { return tools_.contains(tool); }
  // For a call that the gate has granted. `done` comes from the event loop.
  void Call(std::string_view tool, std::string_view arguments, Done done);

 private:
  struct Source {
    std::shared_ptr<const McpServer> server;
    std::unique_ptr<Client> client;
    Json::Array described;
    std::array<std::set<std::string>, 2> guest_names;  // By GuestSyntax, each with a last dot.
  };
  struct Offered {
    Source* source = nullptr;
    std::string name;  // The server's own.
    std::vector<MirroredArgument> mirrored;
    bool wrapped = false;
  };

  Task<Status> LoadFrom(size_t index);
  Task<Status> Load(Source& source);
  Task<Status> LoadPages(Source& source);
  Status Adopt(Source& source, const Json& tool);
  Task<Result<Json>> Ask(const Offered& tool, std::string arguments);
  Task<Status> Serve(const Offered& tool, std::string arguments, Done done);

  EventLoop& loop_;
  std::shared_ptr<const NetworkPolicy> policy_;
  Redactor redactor_;
  std::vector<Source> sources_;
  std::map<std::string, Offered, std::less<>> tools_;
  TaskSet calls_;
};

}  // namespace stockade::mcp

#endif  // STOCKADE_MCP_SOURCES_H_
