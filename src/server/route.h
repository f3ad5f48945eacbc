// How a protocol plugs into the server.
#ifndef STOCKADE_SERVER_ROUTE_H_
#define STOCKADE_SERVER_ROUTE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "http/exchange.h"
#include "server/site.h"

namespace stockade::server {

using http::JsonReply;
using http::Reply;
using Answer = Task<Result<Reply>>;

// One request. It ends before a streamed reply does, while what the exchange holds does not.
struct Call {
  // Keeps the lease, and counts it as in use, until the reply has been sent.
  Lease& Use(const std::shared_ptr<Lease>& used) const;
  // The kept sandbox of that protocol that the path names, which is opened if there is none.
  Task<Result<Lease*>> UseNamed(std::string_view protocol, std::string description,
                                std::function<void(Lease&)> prepare) const;
  // Fails with kClosed, once, if that sandbox was closed without its client's asking.
  Status CheckNamedHasNotEnded(std::string_view protocol) const;
  std::shared_ptr<Lease> FindNamed(std::string_view protocol) const;
  // The whole body, within the tenant's quotas.
  Task<Result<std::string>> ReadBody() const;
  // The same, and the quota also holds what a tree of it would take.
  Task<Result<std::string>> ReadJsonText() const;
  // For Leases::Find and List.
  const Tenant* scope() const { return is_operator ? nullptr : tenant; }

  Site& site;
  http::Exchange& exchange;
  Tenant* tenant = nullptr;  // A server's one key is both its operator's and its one tenant's.
  bool is_operator = false;
  Lease* lease = nullptr;               // If Dialect::identify has found one.
  std::string box;                      // From the prefix /box/NAME.
  std::vector<std::string> captures;    // What the pattern's stars matched.
  Json body;                            // An object, for Body::kJson.
  std::shared_ptr<Quota::Share> share;  // Of the tenant's requests.
};

enum class Access : uint8_t { kTenant, kTenantOrOperator, kOperator, kAnyone };
// With kRaw, the handler reads it.
enum class Body : uint8_t { kJson, kRaw };

struct Route {
  std::string_view method;   // "*" for any.
  std::string_view pattern;  // "*" is one name, and a last "**" any number of them.
  Answer (*handle)(Call&);
  Access access = Access::kTenant;
  Body body = Body::kJson;
};

struct Dialect {
  std::span<const Route> routes;
  Reply (*refuse)(const Call&, const Failure&) = nullptr;  // Null for http::Refusal.
  // If it has these, it serves only the requests that it claims, and finds their tenant without a
  // key.
  bool (*claims)(const http::Exchange&) = nullptr;
  Status (*identify)(Call&) = nullptr;
};

// Each is in the folder or the file of its name.
Dialect NativeSandboxes();
Dialect NativeFiles();
Dialect NativeSession();
Dialect Operations();
Dialect Mcp();
Dialect E2bControl();
Dialect E2bSandbox();
Dialect SweRex();
Dialect SandboxFusion();

}  // namespace stockade::server

#endif  // STOCKADE_SERVER_ROUTE_H_
