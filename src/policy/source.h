// Where a policy comes from, before it is parsed.
#ifndef STOCKADE_POLICY_SOURCE_H_
#define STOCKADE_POLICY_SOURCE_H_

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/result.h"

namespace stockade {

// Command-line options, as typed. Each replaces the policy's value and counts as stated. A mount is
// added, or replaces the policy's mount at the same guest path.
struct PolicyOverrides {
  std::optional<std::string> timeout;
  std::optional<std::string> memory;
  std::optional<std::string> cpus;
  std::optional<std::string> audit;
  std::vector<std::string> mounts;  // HOST:GUEST, HOST:GUEST:ro or HOST:GUEST:rw.
  std::vector<std::string> allow;   // Added to network.allow.
  std::string directory;            // Absolute: where their relative paths start.
};

// Default-constructed, it is the default policy.
struct PolicySource {
  static constexpr size_t kMaxSize = size_t{4} << 20U;

  std::string directory;         // Absolute: where relative paths start.
  std::string path;              // The file, if there is one.
  std::string data;              // The file's bytes: TOML or JSON.
  std::optional<Json> document;  // In place of `data`.
  PolicyOverrides overrides;

  // Reads a file. Fails with kPolicy.
  static Result<PolicySource> Load(const std::string& path);

  // The form of docs/protocols.md, with the overrides, if any, as "overrides". Null is the default
  // policy.
  static Result<PolicySource> FromJson(const Json& source);
  Json ToJson() const;
};

}  // namespace stockade

#endif  // STOCKADE_POLICY_SOURCE_H_
