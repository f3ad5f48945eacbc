// A cell, with the requests that wait for its answers. Its listener can be changed, so that a move
// can prepare one and then hand it to the sandbox.
#ifndef STOCKADE_SANDBOX_SEAT_H_
#define STOCKADE_SANDBOX_SEAT_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "base/json.h"
#include "base/result.h"
#include "sandbox/launcher.h"

namespace stockade {

class Seat final : private Cell::Listener {
 public:
  // Gets the reply, or why none will come. It may destroy the Seat if it got a reply. A failure
  // that it returns is a violation of the protocol.
  using Answer = std::function<Status(Result<Message>)>;

  static Result<std::unique_ptr<Seat>> Launch(Launcher& launcher,
                                              const std::shared_ptr<const Profile>& profile,
                                              const std::shared_ptr<const MountTable>& mounts,
                                              Cell::Listener& listener);

  // As Cell::Copy. It is ready at once.
  Result<std::unique_ptr<Seat>> Copy(Cell::Listener& listener);

  // Use Launch.
  Seat(Cell::Listener& listener, Tier tier) : listener_(&listener), tier_(tier) {}

  Cell& cell() { return *cell_; }
  bool ready() const { return controls_.has_value(); }
  Json controls() const { return controls_.value_or(Json()); }
  void HandTo(Cell::Listener& listener) { listener_ = &listener; }
  // The far end's last word stands for the figures that the host cannot see.
  HostUsage Measure();

  // For a FileRequest or a ProcessRequest, whose id is set here.
  void Ask(Message request, Answer answer);
  void FailRequests(const Failure& why);

 private:
  Status OnMessage(Message message) override;
  void OnReady(const Json& controls) override;
  void OnLost(const Failure& why) override { listener_->OnLost(why); }

  Cell::Listener* listener_;
  Tier tier_;
  Figures told_;
  std::optional<Json> controls_;
  std::map<uint32_t, Answer> unanswered_;
  uint32_t last_request_ = 0;
  std::unique_ptr<Cell> cell_;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_SEAT_H_
