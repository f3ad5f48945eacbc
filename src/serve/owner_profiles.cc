#include "serve/owner_profiles.h"

#include <algorithm>
#include <chrono>

#include "policy/network.h"

namespace stockade {
namespace {

constexpr size_t kMaxProfiles = 32;
constexpr Duration kIdleServerTime = std::chrono::seconds(2);

Result<Json> ParseAsPolicy(std::string_view text) {
  Result<Json> parsed = Json::Parse(text);
  if (!parsed.ok()) return Failure{ErrorCode::kPolicy, parsed.failure().message};
  return parsed;
}

Result<Policy> ReadPolicy(const Json& source, const Surroundings& surroundings) {
  STOCKADE_TRY(const PolicySource read, PolicySource::FromJson(source));
  return Policy::Parse(read, surroundings);
}

// A secret's file may have been rewritten since.
bool HaveSameSecrets(const Policy& one, const Policy& other) {
  return one.network == nullptr || one.network->secrets == other.network->secrets;
}

}  // namespace

Status CheckPolicy(std::string_view text, const Surroundings& surroundings) {
  STOCKADE_TRY(const Json source, ParseAsPolicy(text));
  STOCKADE_CHECK(ReadPolicy(source, surroundings));
  return {};
}

Status OwnerProfiles::Find(const std::string& text, Done done) {
  const auto found =
      std::ranges::find_if(known_, [&text](const auto& known) { return known.first == text; });
  const auto reuse = [&found, &done] {
    done(found->second);
    return Status();
  };
  if (found != known_.end()) {
    known_.splice(known_.begin(), known_, found);
    if (found->second.profile->policy.secret_files.empty()) return reuse();
  }
  STOCKADE_TRY(Json wanted, ParseAsPolicy(text));
  STOCKADE_TRY(Policy policy, ReadPolicy(wanted["policy"], surroundings_));
  if (found != known_.end()) {
    if (HaveSameSecrets(policy, found->second.profile->policy)) return reuse();
    known_.erase(found);
  }
  if (!wanted["tier"].is_null()) STOCKADE_CHECK(ParseTier(wanted["tier"].StringOr("")));
  if (!policy.secret_files.empty()) ++generation_;  // Servers that are starting may have old ones.
  const Wait wait(generation_, text);
  std::vector<Done>& waiting = waiting_[wait];
  waiting.push_back(std::move(done));
  if (waiting.size() == 1) tasks_.Start(Make(wait, std::move(policy), std::move(wanted)));
  return {};
}

Task<Status> OwnerProfiles::Make(Wait wait, Policy policy, Json wanted) {
  const std::string tier(wanted["tier"].StringOr(""));
  const Result<Equipment> made =
      co_await Equipment::Make(loop_, supervisor_, std::move(policy), wanted["tools"], tier);
  if (made.ok() && wait.first == generation_) known_.emplace_front(wait.second, *made);
  if (known_.size() > kMaxProfiles) known_.pop_back();
  const auto waiting = waiting_.extract(wait);
  for (const Done& done : waiting.mapped()) done(made);
  StopIdleServersSoon();  // Those that waited may have left.
  co_return Status();
}

void OwnerProfiles::ForgetThoseWithSecrets() {
  ++generation_;
  known_.remove_if(
      [](const auto& known) { return known.second.profile->policy.network != nullptr; });
}

void OwnerProfiles::StopIdleServersSoon() {
  const auto has_servers = [](const auto& known) { return known.second.sources != nullptr; };
  if (std::ranges::none_of(known_, has_servers) || std::exchange(sweep_is_set_, true)) return;
  sweep_.Set(kIdleServerTime, [this] {
    sweep_is_set_ = false;
    known_.remove_if([](const auto& known) { return known.second.sources.use_count() == 1; });
  });
}

}  // namespace stockade
