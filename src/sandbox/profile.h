#ifndef STOCKADE_SANDBOX_PROFILE_H_
#define STOCKADE_SANDBOX_PROFILE_H_

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/result.h"
#include "gate/toolset.h"
#include "policy/policy.h"
#include "wire/message.h"

namespace stockade {

// The tier of that name, unless the policy states others.
Result<Tier> PinTier(const Policy& policy, std::string_view name);

// All that a sandbox is granted, checked once. Only sandboxes of the same Profile object may share
// a process behind the wall.
struct Profile {
  // `tools` is the array of docs/protocols.md, or null. `tier` pins one tier, unless it is empty.
  static Result<std::shared_ptr<const Profile>> Make(Policy policy, const Json& tools,
                                                     std::string_view tier);

  // What each new interpreter is told, unless there is nothing to tell.
  std::optional<Message> Setup() const;

  Policy policy;
  std::shared_ptr<const Toolset> toolset;
  std::vector<Tier> tiers;  // Those that may be used, in order.
  std::string digest;       // Of the policy, to know it again.
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_PROFILE_H_
