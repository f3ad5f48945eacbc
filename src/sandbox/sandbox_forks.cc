// How a sandbox gets a copy. The child exists first, without a cell, and the parent makes one for
// it when its turn comes.

#include <utility>

#include "sandbox/move.h"
#include "sandbox/sandbox.h"

namespace stockade {

void Sandbox::AwaitParent(Sandbox& parent) {
  awaits_parent_ = true;
  const auto child = [this, alive = lifetime()] {
    return alive.expired() || closed_ || killed_ ? nullptr : this;
  };
  const auto on_failure = [child](const Status& outcome) {
    if (Sandbox* self = child()) {
      self->closed_ = outcome.failure();
      self->DropSeat(outcome.failure());
      self->Advance();
    }
  };
  parent.turns_.emplace_back(ForkRequest{child, on_failure});
  parent.Advance();
}

void Sandbox::BeginFork(Turn turn) {
  const auto child = std::get<ForkRequest>(turn).child;
  if (child() == nullptr) return;
  routed_ = std::make_shared<Turn>(std::move(turn));
  const auto prepare = [this, child](Cell& cell) {
    return child() != nullptr ? child()->Prepare(*tiers_.front(), cell)
                              : Failure{ErrorCode::kClosed, "the fork is closed"};
  };
  move_ = std::make_unique<Move>(
      Move::Plan{.loop = loop_,
                 .recorder = recorder_,
                 .profile = profile_,
                 .mounts = mounts_,
                 .from = *seat_,
                 .to = {.launcher = tiers_.front()},
                 .languages = languages_,
                 .run = runs_ + 1,
                 .is_fork = true,
                 .prepare = prepare,
                 .done = [this](const Status& copied) { OnForked(copied); }});
}

void Sandbox::OnForked(const Status& copied) {
  const std::unique_ptr<Move> move = std::move(move_);
  Sandbox* child = std::get<ForkRequest>(*routed_).child();
  if (!copied.ok()) {
    ++runs_;  // The cell may have been told to stop the run of that number.
    state_lost_ = state_lost_ || move->state_lost();
    // It is refused whether or not the log can be written.
    (void)recorder_.Record("sandbox.fork", Json::Object{{"error", copied.failure().message}});
    RefuseRouted({copied.failure().code, "the sandbox cannot fork: " + copied.failure().message});
  } else if (const Status given = child != nullptr ? Bequeath(*child, *move) : Status();
             !given.ok()) {
    RefuseRouted(given.failure());
  }
  routed_.reset();
  Advance();
}

Status Sandbox::Bequeath(Sandbox& child, Move& move) {
  const std::vector<std::string>& left = move.left_behind();
  if (move.copied_live()) STOCKADE_CHECK(child.files_.InheritHandles(files_));
  STOCKADE_CHECK(recorder_.Record(
      "sandbox.fork",
      Json::Object{{"child", child.id()}, {"left_behind", Json::Array(left.begin(), left.end())}}));
  child.tiers_ = tiers_;
  child.languages_ = languages_;
  child.languages_.erase(Language::kShell);
  child.state_lost_ = state_lost_;
  child.left_behind_ = left_behind_;  // What the parent has not yet told, the child lacks too.
  Move::AddNames(left, child.left_behind_);
  child.seat_ = move.TakeSeat();
  child.seat_->HandTo(child);
  if (Status opened = child.RecordOpen(id()); !opened.ok()) {
    child.seat_.reset();
    return opened;
  }
  child.awaits_parent_ = false;
  child.watcher_.Follow(*child.seat_, tier());
  child.Advance();
  return {};
}

}  // namespace stockade
