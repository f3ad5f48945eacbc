#ifndef STOCKADE_POLICY_PARSE_TREE_H_
#define STOCKADE_POLICY_PARSE_TREE_H_

#include "base/result.h"
#include "policy/node.h"
#include "policy/policy.h"

namespace stockade {

// Policy::Parse, once the source has been read, and without the check of its marks.
Result<Policy> ParseTree(const Node& root, const PolicySource& source,
                         const Surroundings& surroundings);

}  // namespace stockade

#endif  // STOCKADE_POLICY_PARSE_TREE_H_
