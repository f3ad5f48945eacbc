#include "serve/local_venue.h"

#include <utility>

namespace stockade {

LocalVenue::LocalVenue(EventLoop& loop, Supervisor& supervisor)
    : surroundings_(loop),
      profiles_(
          loop, supervisor, [this](Json& wanted) { return Read(wanted["policy"]); },
          OwnerProfiles::Secrets::kMayChange),
      prompts_(loop) {}

Result<Policy> LocalVenue::Read(const Json& source) const {
  STOCKADE_TRY(const PolicySource read, PolicySource::FromJson(source));
  return Policy::Parse(read, surroundings_);
}

Task<Status> LocalVenue::Check(std::string source) {
  STOCKADE_CO_TRY(const Json parsed, ParseAsPolicy(source));
  while (true) {
    const Result<Policy> policy = Read(parsed);
    if (policy.ok()) co_return Status();
    const bool learnt = co_await surroundings_.LearnWhatLacked();
    if (!learnt) co_return policy.failure();
  }
}

Status LocalVenue::SetEnvironment(std::string_view variables) {
  STOCKADE_TRY(const Json parsed, Json::Parse(variables));
  surroundings_.Replace(parsed);
  profiles_.ForgetThoseWithSecrets();
  return {};
}

Task<Result<std::shared_ptr<Sandbox>>> LocalVenue::Open(int64_t /*number*/, std::string description,
                                                        Owner owner) {
  while (true) {
    Result<Equipment> found = co_await profiles_.Find(description);
    if (found.ok()) co_return co_await profiles_.Open(*std::move(found), std::move(owner));
    const bool learnt = co_await surroundings_.LearnWhatLacked();
    if (!learnt) co_return found.failure();
  }
}

}  // namespace stockade
