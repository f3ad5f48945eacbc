// How a sandbox gets to the tier that a turn needs.

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "sandbox/move.h"
#include "sandbox/sandbox.h"

namespace stockade {

void Sandbox::RouteAndTake(Turn turn) {
  Needs needs = tiers_.size() > 1 ? NeedsOf(turn) : Needs();
  if (needs.light()) {
    Take(std::move(turn));
    return;
  }
  routed_ = std::make_shared<Turn>(std::move(turn));
  Route(tiers_, profile_, std::move(needs),
        [this, wanted = std::weak_ptr(routed_)](Result<Destination> destination) {
          if (!wanted.expired()) OnRouted(std::move(destination));
        });
}

void Sandbox::OnRouted(Result<Destination> destination) {
  if (!destination.ok()) {
    RefuseRouted(destination.failure());
  } else if (destination->launcher == nullptr) {
    Take(TakeRouted());
  } else {
    const Launcher& to = *destination->launcher;
    move_ = std::make_unique<Move>(
        Move::Plan{.loop = loop_,
                   .recorder = recorder_,
                   .profile = profile_,
                   .mounts = mounts_,
                   .from = *seat_,
                   .to = *std::move(destination),
                   .languages = languages_,
                   .run = runs_ + 1,
                   .prepare = [this, &to](Cell& cell) { return Prepare(to, cell); },
                   .done = [this](const Status& moved) { OnMoved(moved); }});
  }
  Advance();
}

void Sandbox::OnMoved(const Status& moved) {
  const std::unique_ptr<Move> move = std::move(move_);
  const Destination& to = move->destination();
  Json record = Json::Object{{"from", NameOf(tier())},
                             {"to", NameOf(to.launcher->tier())},
                             {"reason", to.reason},
                             {"moved", moved.ok()}};
  std::unique_ptr<Seat> seat = move->TakeSeat();
  const std::vector<std::string>& left = move->left_behind();
  if (moved.ok()) {
    record.Set("controls", seat->controls());
    record.Set("left_behind", Json::Array(left.begin(), left.end()));
  } else {
    record.Set("error", moved.failure().message);
  }
  const Status recorded = recorder_.Record("sandbox.move", record);

  if (moved.ok() && recorded.ok()) {
    Move::AddNames(left, left_behind_);
    std::set<Language> languages = languages_;
    DropSeat({ErrorCode::kInvalid, "the sandbox moved to another tier: try again"}, /*moved=*/true);
    languages_ = std::move(languages);
    tiers_.erase(tiers_.begin(), std::ranges::find(tiers_, to.launcher));
    seat_ = std::move(seat);
    seat_->HandTo(*this);
    watcher_.Follow(*seat_, tier());
    if (routed_) Take(TakeRouted());
  } else {
    ++runs_;  // The old cell may have been told to stop the run of that number.
    state_lost_ = state_lost_ || move->state_lost();
    if (recorded.ok() && routed_ && to.optional &&
        moved.failure().code == ErrorCode::kTierUnavailable) {
      Take(TakeRouted());
    }
    RefuseRouted(!recorded.ok()
                     ? recorded.failure()
                     : Failure{moved.failure().code,
                               Concat(to.reason, " needs the ", NameOf(to.launcher->tier()),
                                      " tier, and the sandbox could not move there: ",
                                      moved.failure().message)});
  }
  Advance();
}

Turn Sandbox::TakeRouted() { return std::move(*std::exchange(routed_, nullptr)); }

// Guest code chooses when to move, so for a run a failed move is a result and not an exception.
void Sandbox::RefuseRouted(const Failure& why) {
  if (!routed_) return;
  Turn turn = TakeRouted();
  auto* run = std::get_if<RunRequest>(&turn);
  if (run != nullptr && why.code != ErrorCode::kAudit) {
    Refuse(std::move(*run), RunStatus::kError, {"MoveFailed", why.message});
  } else {
    Fail(loop_, std::move(turn), why);
  }
}

}  // namespace stockade
