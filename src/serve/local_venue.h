#ifndef STOCKADE_SERVE_LOCAL_VENUE_H_
#define STOCKADE_SERVE_LOCAL_VENUE_H_

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "serve/owner_profiles.h"
#include "serve/owner_surroundings.h"
#include "serve/venue.h"

namespace stockade {

// For the owner of this supervisor, whose policies may name anything that it has.
class LocalVenue final : public Venue {
 public:
  LocalVenue(EventLoop& loop, Supervisor& supervisor);

  Task<Status> Check(std::string source) override;
  Status SetEnvironment(std::string_view variables) override;
  Task<Result<std::shared_ptr<Sandbox>>> Open(int64_t number, std::string description,
                                              Owner owner) override;
  Task<Result<std::shared_ptr<Sandbox>>> Fork(int64_t /*number*/, std::shared_ptr<Sandbox> parent,
                                              Owner owner) override {
    return profiles_.Open(profiles_.EquipmentOf(*parent), std::move(owner), parent);
  }
  Turnstile& prompts() override { return prompts_; }

 private:
  Result<Policy> Read(const Json& source) const;

  OwnerSurroundings surroundings_;
  OwnerProfiles profiles_;
  Turnstile prompts_;
};

}  // namespace stockade

#endif  // STOCKADE_SERVE_LOCAL_VENUE_H_
