// What the server keeps of a sandbox that an E2B client has made.
#ifndef STOCKADE_SERVER_E2B_BOX_H_
#define STOCKADE_SERVER_E2B_BOX_H_

#include <memory>
#include <string>
#include <string_view>

#include "server/e2b/commands.h"
#include "server/e2b/contexts.h"
#include "server/route.h"

namespace stockade::server::e2b {

inline constexpr std::string_view kProtocol = "e2b";

struct Box final : Lease::State {
  // The request that made it.
  struct Origin {
    std::string key;  // Its Idempotency-Key, if it had one.
    std::string body_hash;
  };

  Box(Site& site, Lease& lease) : contexts(site, lease), commands(site.loop, lease.sandbox()) {}

  std::string token;  // It stands for the key in requests to the sandbox itself.
  Origin origin;
  std::string template_id;
  Json metadata;
  bool paused = false;
  Contexts contexts;
  Commands commands;
};

// Null if it is none of E2B's, or another tenant's. A null tenant is any.
std::shared_ptr<Lease> FindBox(Site& site, const Tenant* tenant, std::string_view id);
inline Box& BoxOf(const Call& call) { return call.lease->state<Box>(); }

// E2B's home folder is /workspace.
Result<GuestPath> ReadPath(std::string_view path);
Failure Unsupported(std::string_view what);
// {"code": STATUS, "message"}
Reply Refusal(const Failure& why);

}  // namespace stockade::server::e2b

#endif  // STOCKADE_SERVER_E2B_BOX_H_
