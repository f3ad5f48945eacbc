#ifndef STOCKADE_TESTS_UNIT_POLICY_MADE_UP_HOST_H_
#define STOCKADE_TESTS_UNIT_POLICY_MADE_UP_HOST_H_

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "policy/policy.h"
#include "policy/surroundings.h"

namespace stockade {

struct MadeUpHost : Surroundings {
  using ByName = std::map<std::string, std::string>;

  static Result<std::string> Find(const ByName& texts, const std::string& key) {
    if (texts.contains(key)) return texts.at(key);
    return Failure{ErrorCode::kPolicy, key + " was not found"};
  }
  std::optional<std::string> Variable(const std::string& name) const override {
    return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
  }
  Result<std::string> Read(const std::string& path) const override { return Find(files, path); }
  Result<std::string> Ask(const std::vector<std::string>& command) const override {
    return Find(programs, command.front());
  }

  Result<Policy> Parse(std::string text) const {
    return Policy::Parse({.directory = "/project", .path = "p.toml", .data = std::move(text)},
                         *this);
  }

  ByName variables = {{"TOKEN", "canary-token"}};
  ByName files;
  ByName programs;
};

}  // namespace stockade

#endif  // STOCKADE_TESTS_UNIT_POLICY_MADE_UP_HOST_H_
