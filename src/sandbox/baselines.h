// What a supervisor has learned of each policy on each tier.
#ifndef STOCKADE_SANDBOX_BASELINES_H_
#define STOCKADE_SANDBOX_BASELINES_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "base/json.h"
#include "monitor/baseline.h"
#include "sandbox/profile.h"

namespace stockade {

class Baselines {
 public:
  // Keeps those of policies that state monitor.baseline for other supervisors, by a file's name.
  struct Store {
    std::function<Json(const std::string& name)> load;
    std::function<void(const std::string& name, const Json& baseline)> save;
  };

  explicit Baselines(Store store = {}) : store_(std::move(store)) {}

  std::optional<int64_t> Usual(const Profile& profile, Tier tier);
  void Learn(const Profile& profile, Tier tier, int64_t syscalls);

 private:
  bool Stores(const Profile& profile) const;
  Baseline& Find(const Profile& profile, const std::string& name);

  Store store_;
  std::map<std::string, Baseline> known_;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_BASELINES_H_
