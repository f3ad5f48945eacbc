#include "sandbox/baselines.h"

#include "base/text.h"

namespace stockade {
namespace {

constexpr size_t kMaxKnown = 4096;

std::string NameFor(const Profile& profile, Tier tier) {
  return Concat(profile.digest, '-', NameOf(tier));
}

}  // namespace

std::optional<int64_t> Baselines::Usual(const Profile& profile, Tier tier) {
  return Find(profile, NameFor(profile, tier)).usual();
}

void Baselines::Learn(const Profile& profile, Tier tier, int64_t syscalls) {
  const std::string name = NameFor(profile, tier);
  Baseline& baseline = Find(profile, name);
  baseline.Learn(syscalls);
  if (Stores(profile)) store_.save(name, baseline.ToJson());
}

bool Baselines::Stores(const Profile& profile) const {
  return store_.save && profile.policy.monitor.baseline.stated;
}

Baseline& Baselines::Find(const Profile& profile, const std::string& name) {
  if (const auto found = known_.find(name); found != known_.end()) return found->second;
  if (known_.size() == kMaxKnown) known_.erase(known_.begin());
  return known_[name] = Stores(profile) ? Baseline::FromJson(store_.load(name)) : Baseline();
}

}  // namespace stockade
