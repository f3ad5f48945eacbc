// Fills in a policy's ${secret:NAME}, and remembers what must be hidden.
#ifndef STOCKADE_POLICY_SECRETS_H_
#define STOCKADE_POLICY_SECRETS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/result.h"
#include "policy/node.h"
#include "policy/surroundings.h"
#include "policy/url.h"

namespace stockade {

// No failure holds a secret's value.
class Secrets {
 public:
  enum class Place : uint8_t { kText, kUrl };

  explicit Secrets(const Surroundings& surroundings) : surroundings_(surroundings) {}

  // Reads the [secrets] table. Relative paths start at `directory`.
  Status Declare(const Node& table, std::string_view directory);
  // A string's text, with its secrets. There is none if one is missing and that was excused.
  Result<std::optional<std::string>> Expand(const Node& node, Place place);

  // For credentials that came some other way. Very short ones are passed over.
  void Hide(std::string_view value);
  // The URL's BasicLogin, which is hidden from now on, as is its password.
  std::string TakeLogin(const Url& url);
  void HideFile(const std::string& path) { files_.insert(path); }

  const std::set<std::string>& values() const { return values_; }
  const std::set<std::string>& files() const { return files_; }

 private:
  Result<std::string> Find(const std::string& name) const;

  const Surroundings& surroundings_;
  std::map<std::string, std::string> file_by_name_;
  std::set<std::string> values_;
  std::set<std::string> files_;
};

}  // namespace stockade

#endif  // STOCKADE_POLICY_SECRETS_H_
