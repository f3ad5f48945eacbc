// Views of a value in the form of docs/values.md.
#ifndef STOCKADE_POLICY_VALUE_H_
#define STOCKADE_POLICY_VALUE_H_

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "base/json.h"

namespace stockade {

// A tagged value's "$type"; empty for any other.
std::string_view TagOf(const Json& value);
// The items of an array, a tuple or a set; otherwise null.
const Json::Array* ItemsOf(const Json& value);
// The members of an object that is not tagged; otherwise null.
const Json::Object* FieldsOf(const Json& value);

size_t CountCharacters(std::string_view utf8);

// The nested field at `path`, or null if it is missing. Where a tool might read another value than
// the one found (the key also comes in another letter case, or the holder is no plain object), the
// answer is a value of no type, which no constraint can compare.
const Json& FieldAt(const Json& value, std::span<const std::string> path);
bool IsUnclear(const Json& field);

// Short, for a message: `5000`, `the string "5"`, `missing or null`.
std::string DescribeValue(const Json& value);

}  // namespace stockade

#endif  // STOCKADE_POLICY_VALUE_H_
