#include "sandbox/seat.h"

#include <utility>

namespace stockade {

Result<std::unique_ptr<Seat>> Seat::Launch(Launcher& launcher,
                                           const std::shared_ptr<const Profile>& profile,
                                           const std::shared_ptr<const MountTable>& mounts,
                                           Cell::Listener& listener) {
  auto seat = std::make_unique<Seat>(listener, launcher.tier());
  STOCKADE_TRY(seat->cell_, launcher.Launch(profile, mounts, *seat));
  return seat;
}

Result<std::unique_ptr<Seat>> Seat::Copy(Cell::Listener& listener) {
  auto seat = std::make_unique<Seat>(listener, tier_);
  STOCKADE_TRY(seat->cell_, cell_->Copy(*seat));
  seat->controls_ = controls_;
  if (!seat->cell_) seat.reset();
  return seat;
}

HostUsage Seat::Measure() {
  HostUsage usage = cell_->Measure();
  usage.figures.FillFrom(told_);
  return usage;
}

void Seat::Ask(Message request, Answer answer) {
  request.id = ++last_request_;
  unanswered_.emplace(request.id, std::move(answer));
  cell_->Send(request);
}

void Seat::FailRequests(const Failure& why) {
  for (const auto& [id, answer] : std::exchange(unanswered_, {})) (void)answer(why);
}

Status Seat::OnMessage(Message message) {
  if (message.kind == MessageKind::kSample ||
      (message.kind == MessageKind::kEnded && !message.body.empty())) {
    // A worker counts outside the guest's memory, while an agent lives among its processes.
    STOCKADE_TRY(told_, Figures::Decode(message.body, /*trusted=*/tier_ == Tier::kWasm));
    if (message.kind == MessageKind::kSample) return {};
  }
  if (message.kind != MessageKind::kFileReply && message.kind != MessageKind::kProcessReply) {
    return listener_->OnMessage(std::move(message));
  }
  const auto entry = unanswered_.extract(message.id);
  if (entry.empty()) return Failure{ErrorCode::kProtocol, "a reply answers no request"};
  return entry.mapped()(std::move(message));
}

void Seat::OnReady(const Json& controls) {
  controls_ = controls;
  listener_->OnReady(controls);
}

}  // namespace stockade
