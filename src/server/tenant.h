// All that one key has: its policy, its quotas and, through its own profiles, its own workers.
#ifndef STOCKADE_SERVER_TENANT_H_
#define STOCKADE_SERVER_TENANT_H_

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "policy/narrow.h"
#include "serve/owner_profiles.h"
#include "server/activity.h"
#include "server/quota.h"

namespace stockade::server {

// Those of `--tools`, which run beside the server and are offered to every tenant.
struct OperatorTools {
  using Done = std::function<void(bool ok, std::string result)>;

  bool Has(std::string_view tool) const;

  Json::Array described;                               // As in docs/protocols.md.
  std::function<void(const ToolRequest&, Done)> call;  // `Done` comes from the event loop.
};

struct TenantSettings {
  std::string key;
  OuterPolicy policy;  // It has the tenant's name, and a path for its log.
  Quotas quotas;
};

class Tenant {
 public:
  // `tools` must outlive it.
  Tenant(EventLoop& loop, Supervisor& supervisor, const TenantSettings& settings,
         const OperatorTools& tools);

  const Policy& policy() const { return *outer_.policy; }
  const std::string& name() const { return policy().tenant; }
  // For a policy source of docs/protocols.md.
  Result<Policy> Narrow(const Json& source) const;
  // The names of its tiers without wasm, unless it has no other: for clients that expect Linux.
  Json LinuxTiers() const;

  const Quotas quotas;
  Quota sandboxes;
  Quota sessions;
  Quota requests;
  Quota bytes;  // Of requests that are not yet answered, and of a session's unsent replies.
  Activity activity;
  Turnstile prompts;  // As Venue::prompts.
  OwnerProfiles profiles;
  std::shared_ptr<AuditLog> log;

 private:
  Result<Policy> Read(Json& wanted) const;

  OuterPolicy outer_;
  const OperatorTools& tools_;
};

// What OwnerProfiles::Find takes. `policy` is a document or null, and `tier` a name or null. With
// `e2b_home`, /home/user and $HOME lead to /workspace.
std::string DescribeSandbox(const Json& policy = {}, const Json& tier = {}, bool e2b_home = false);

inline constexpr std::string_view kE2bHome = "/home/user";

}  // namespace stockade::server

#endif  // STOCKADE_SERVER_TENANT_H_
