#ifndef STOCKADE_SANDBOX_DEADLINE_H_
#define STOCKADE_SANDBOX_DEADLINE_H_

#include <chrono>
#include <functional>
#include <utility>

#include "base/clock.h"
#include "base/event_loop.h"

namespace stockade {

// A timer that can be paused. It starts paused.
class Deadline {
 public:
  Deadline(EventLoop& loop, Duration allowed, std::function<void()> on_expiry)
      : timer_(loop), left_(allowed), on_expiry_(std::move(on_expiry)) {}

  void SetPaused(bool paused) {
    if (std::exchange(paused_, paused) == paused) return;
    const Instant now = std::chrono::steady_clock::now();
    if (paused) left_ -= now - resumed_;
    resumed_ = now;
    // Once the time is spent, no run of short pauses may put the expiry off.
    if (left_ <= Duration::zero()) return;
    if (paused) {
      timer_.Cancel();
    } else {
      timer_.Set(left_, on_expiry_);
    }
  }

 private:
  Timer timer_;
  Duration left_;
  std::function<void()> on_expiry_;
  Instant resumed_;
  bool paused_ = true;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_DEADLINE_H_
