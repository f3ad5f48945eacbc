#include "sandbox/profile.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "gate/sha256.h"
#include "policy/explain.h"
#include "policy/network.h"
#include "sandbox/guest_network.h"

namespace stockade {

Result<Tier> PinTier(const Policy& policy, std::string_view name) {
  STOCKADE_TRY(const Tier pinned, ParseTier(name));
  if (!policy.tiers.stated || std::ranges::count(policy.tiers.value, pinned) > 0) return pinned;
  return Failure{ErrorCode::kPolicy,
                 Concat("the tier ", NameOf(pinned), " is not among the policy's tiers")};
}

Result<std::shared_ptr<const Profile>> Profile::Make(Policy policy, const Json& tools,
                                                     std::string_view tier) {
  std::vector<Tier> tiers = policy.tiers.value;
  if (!tier.empty()) {
    STOCKADE_TRY(const Tier pinned, PinTier(policy, tier));
    tiers = {pinned};
  }
  if (!policy.packages.value.empty() && tiers == std::vector{Tier::kWasm}) {
    return Failure{ErrorCode::kTierUnavailable,
                   "the wasm tier has no environment.packages: use another, such as process"};
  }
  if (!policy.preload.empty() && tiers == std::vector{Tier::kWasm}) {
    return Failure{ErrorCode::kTierUnavailable,
                   "the wasm tier has no environment.preload: use another, such as process"};
  }
  if (!policy.image.empty() && tiers == std::vector{Tier::kWasm}) {
    return Failure{ErrorCode::kTierUnavailable,
                   "the wasm tier has no environment.image: use another, such as process"};
  }
  STOCKADE_TRY(std::shared_ptr<const Toolset> toolset, Toolset::Bind(policy, tools));
  // A client must not get a fresh baseline by changing its policy.
  const Policy& known = policy.outer ? *policy.outer : policy;
  std::string digest = Sha256(known.tenant + known.path + Summarise(known).Dump());
  return std::make_shared<const Profile>(
      Profile{std::move(policy), std::move(toolset), std::move(tiers), std::move(digest)});
}

std::optional<Message> Profile::Setup() const {
  Json variables = Json::Object();
  if (policy.network && !policy.network->databases.empty()) {
    const GuestNetwork network = GuestNetwork::Plan(policy);
    for (const auto& [name, url] : network.database_urls) variables.Set(name, url);
  }
  for (const auto& [name, value] : policy.variables) variables.Set(name, value);
  if (variables.object()->empty() && toolset->empty()) return std::nullopt;
  const Json head = Json::Object{{"variables", std::move(variables)}, {"tools", toolset->names()}};
  return Message{MessageKind::kSetup, 0, head.Dump(), toolset->descriptions()};
}

}  // namespace stockade
