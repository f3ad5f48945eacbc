#ifndef STOCKADE_TESTS_UNIT_POLICY_PARSING_H_
#define STOCKADE_TESTS_UNIT_POLICY_PARSING_H_

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "base/json.h"
#include "base/result.h"
#include "policy/policy.h"

namespace stockade {

// The value; a failure ends the test with its message.
template <typename T>
T Must(Result<T> result) {
  if (!result.ok()) throw std::runtime_error(result.failure().message);
  return *std::move(result);
}

template <typename T>
std::string Problem(const Result<T>& result) {
  return result.ok() ? "(no failure)" : result.failure().message;
}

inline Json Value(std::string_view text) { return Must(Json::Parse(text)); }

inline Result<Policy> ParseFile(std::string data, PolicyOverrides overrides = {}) {
  return Policy::Parse({.directory = "/project",
                        .path = "p.toml",
                        .data = std::move(data),
                        .overrides = std::move(overrides)});
}

}  // namespace stockade

#endif  // STOCKADE_TESTS_UNIT_POLICY_PARSING_H_
