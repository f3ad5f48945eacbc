// The budgets and marks of [network], of one of its rules, or of a database.
#ifndef STOCKADE_POLICY_ALLOWANCE_H_
#define STOCKADE_POLICY_ALLOWANCE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/units.h"

namespace stockade {

struct Node;

struct Allowance {
  // Reads its own keys, and passes over the table's others.
  static Result<Allowance> Parse(const Node& table);

  // One short sentence, without its full stop, for each restriction.
  std::vector<std::string> Describe() const;

  std::string rule;  // "network.rules[0]"
  std::optional<int64_t> max_requests;
  std::optional<ByteSize> max_upload;
  std::optional<Rate> rate;
  std::vector<std::string> marks;
  std::vector<std::string> unless_marked;
};

}  // namespace stockade

#endif  // STOCKADE_POLICY_ALLOWANCE_H_
