#ifndef STOCKADE_SANDBOX_DEADLINE_H_
#define STOCKADE_SANDBOX_DEADLINE_H_

#include <chrono>
#include <functional>
#include <utility>

#include "base/clock.h"
#include "base/event_loop.h"

namespace stockade {

// A timer that can be paused, from any number of places at once. It starts paused once.
class Deadline {
 public:
  Deadline(EventLoop& loop, Duration allowed, std::function<void()> on_expiry)
      : timer_(loop), left_(allowed), on_expiry_(std::move(on_expiry)) {}

  void Pause() {
    if (pauses_++ > 0) return;
    left_ -= std::chrono::steady_clock::now() - resumed_;
    // Once the time is spent, no run of short pauses may put the expiry off.
    if (left_ > Duration::zero()) timer_.Cancel();
  }

  void Resume() {
    if (--pauses_ > 0) return;
    resumed_ = std::chrono::steady_clock::now();
    if (left_ > Duration::zero()) timer_.Set(left_, on_expiry_);
  }

 private:
  Timer timer_;
  Duration left_;
  std::function<void()> on_expiry_;
  Instant resumed_;
  int pauses_ = 1;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_DEADLINE_H_
