// What tools, network rules and databases share: the keys `marks` and `unless_marked`.
#ifndef STOCKADE_POLICY_MARKS_H_
#define STOCKADE_POLICY_MARKS_H_

#include <string>
#include <vector>

#include "base/result.h"

namespace stockade {

struct Node;

// Fails if no rule sets a mark that one forbids: a misspelt mark would never forbid anything.
// The rules of `outer`, which the policy narrows, may set it too.
Status CheckMarksAreSet(const Node& root, const Node* outer = nullptr);

// Adds a short sentence for each list that is not empty.
void DescribeMarks(const std::vector<std::string>& marks,
                   const std::vector<std::string>& unless_marked, std::vector<std::string>& lines);

}  // namespace stockade

#endif  // STOCKADE_POLICY_MARKS_H_
