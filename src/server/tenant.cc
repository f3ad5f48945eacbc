#include "server/tenant.h"

#include <algorithm>

#include "policy/pattern_budget.h"
#include "wire/mount_points.h"

namespace stockade::server {
namespace {

constexpr size_t kMaxSessions = 1024;
constexpr size_t kMaxRequests = 4096;

}  // namespace

bool OperatorTools::Has(std::string_view tool) const {
  return std::ranges::any_of(described,
                             [tool](const Json& one) { return one["name"].StringOr("") == tool; });
}

Tenant::Tenant(EventLoop& loop, Supervisor& supervisor, const TenantSettings& settings,
               const OperatorTools& tools)
    : quotas(settings.quotas),
      sandboxes(quotas.sandboxes, "open sandboxes"),
      sessions(kMaxSessions, "sessions"),
      requests(std::max(kMaxRequests, 2 * (quotas.runs + quotas.queue)), "open requests"),
      bytes(std::max(Mebibytes(512).bytes, 4 * quotas.body.bytes), "bytes in open requests"),
      prompts(loop),
      profiles(
          loop, supervisor, [this](Json& wanted) { return Read(wanted); },
          OwnerProfiles::Secrets::kFixed),
      outer_(settings.policy),
      tools_(tools) {}

Result<Policy> Tenant::Narrow(const Json& source) const {
  STOCKADE_TRY(const PolicySource asked, PolicySource::FromJson(source));
  return outer_.Narrow(asked);
}

Result<Policy> Tenant::Read(Json& wanted) const {
  STOCKADE_TRY(Policy policy, Narrow(wanted["policy"]));
  STOCKADE_CHECK(PatternBudget().SpendOnSchemas(wanted["tools"]));
  if (wanted["e2b_home"].IsTrue()) {
    policy.workspace_alias = kE2bHome;
    const auto is_home = [](const auto& variable) { return variable.first == "HOME"; };
    if (std::ranges::none_of(policy.variables, is_home))
      policy.variables.emplace_back("HOME", kWorkspaceFolder);
  }
  if (wanted["tools"].is_null()) wanted.Set("tools", Json::Array());
  if (Json::Array* tools = wanted.Find("tools")->array()) {
    tools->insert(tools->end(), tools_.described.begin(), tools_.described.end());
  }
  return policy;
}

Json Tenant::LinuxTiers() const {
  const std::vector<Tier>& tiers = policy().tiers.value;
  Json::Array names;
  for (const Tier tier : tiers) {
    if (tier != Tier::kWasm || tiers.size() == 1) names.emplace_back(NameOf(tier));
  }
  return names;
}

std::string DescribeSandbox(const Json& policy, const Json& tier, bool e2b_home) {
  const Json source = policy.is_null() ? Json() : Json::Object{{"document", policy}};
  return Json(Json::Object{{"policy", source}, {"tier", tier}, {"e2b_home", e2b_home}}).Dump();
}

}  // namespace stockade::server
