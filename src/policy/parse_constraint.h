#ifndef STOCKADE_POLICY_PARSE_CONSTRAINT_H_
#define STOCKADE_POLICY_PARSE_CONSTRAINT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"
#include "policy/constraint.h"
#include "policy/node.h"

namespace stockade {

// The purpose decides which way a compound constraint is cautious: to be allowed, all of a list's
// items and an object's fields must match; to need approval, any one.
enum class Purpose : uint8_t { kAllow, kAskApproval };

Result<ConstraintPtr> ParseConstraint(const Node& node, Purpose purpose);

// Whether `node` is a table that only leads to nested fields, as a dotted key makes one.
bool HoldsOnlyFields(const Node& node);
// The names in `node`'s key, which a quoted key can hold several of: "options.depth".
Result<std::vector<std::string>> FieldNames(const Node& node);

}  // namespace stockade

#endif  // STOCKADE_POLICY_PARSE_CONSTRAINT_H_
