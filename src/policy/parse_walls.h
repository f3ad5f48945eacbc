// The keys that shape one Linux tier's wall: environment.image, [docker] and [microvm].
#ifndef STOCKADE_POLICY_PARSE_WALLS_H_
#define STOCKADE_POLICY_PARSE_WALLS_H_

#include <string>
#include <string_view>

#include "base/result.h"
#include "policy/node.h"
#include "policy/policy.h"

namespace stockade {

// A name as it is, or a path made absolute. The text alone tells which, so that a file which
// appears beside the policy cannot take the place of a name.
Result<std::string> ParseImage(const Node& node, std::string_view directory);
Status ParseDocker(const Node& table, Policy& policy);
Status ParseMicrovm(const Node& table, Policy& policy);

}  // namespace stockade

#endif  // STOCKADE_POLICY_PARSE_WALLS_H_
