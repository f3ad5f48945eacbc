// Ways to make the values that lie at a constraint's edge.
#ifndef STOCKADE_POLICY_CONSTRAINT_EXAMPLES_H_
#define STOCKADE_POLICY_CONSTRAINT_EXAMPLES_H_

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/json.h"
#include "policy/number.h"

namespace stockade::constraint {

// A neighbour that differs by a hundredth of the last decimal place: 1000.01 for 1000.
Number Nudge(const Number& number, bool up);

// With another character in place of the one that starts at `at`.
std::string Misspell(std::string text, size_t at);

// Texts of which some may match a regular expression.
std::vector<std::string> GuessMatches(const std::string& expression);

// A text or a list, filled up to that length. There is none if it would be very large.
std::optional<Json> Lengthen(const Json& value, size_t length);

// `holder` with its nested field at `path` set.
Json WithField(Json holder, std::span<const std::string> path, Json value);

}  // namespace stockade::constraint

#endif  // STOCKADE_POLICY_CONSTRAINT_EXAMPLES_H_
