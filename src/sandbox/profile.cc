#include "sandbox/profile.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace stockade {

Result<std::shared_ptr<const Profile>> Profile::Make(Policy policy, const Json& tools,
                                                     std::string_view tier) {
  std::vector<Tier> tiers = policy.tiers.value;
  if (!tier.empty()) {
    STOCKADE_TRY(const Tier pinned, ParseTier(tier));
    if (policy.tiers.stated && std::ranges::count(tiers, pinned) == 0) {
      return Failure{ErrorCode::kPolicy,
                     Concat("the tier ", NameOf(pinned), " is not among the policy's tiers")};
    }
    tiers = {pinned};
  }
  if (!policy.packages.value.empty() && tiers == std::vector{Tier::kWasm}) {
    return Failure{ErrorCode::kTierUnavailable,
                   "the wasm tier has no environment.packages: use the process tier"};
  }
  STOCKADE_TRY(std::shared_ptr<const Toolset> toolset, Toolset::Bind(policy, tools));
  return std::make_shared<const Profile>(
      Profile{std::move(policy), std::move(toolset), std::move(tiers)});
}

std::optional<Message> Profile::Setup() const {
  const auto& variables = policy.variables;
  if (variables.empty() && toolset->empty()) return std::nullopt;
  const Json head = Json::Object{{"variables", Json::Object(variables.begin(), variables.end())},
                                 {"tools", toolset->names()}};
  return Message{MessageKind::kSetup, 0, head.Dump(), toolset->descriptions()};
}

}  // namespace stockade
