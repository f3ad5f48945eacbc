// Lets only a few walls start at once. Hundreds that started together would all miss their time
// limit.
#ifndef STOCKADE_TIERS_LINUX_TURNS_H_
#define STOCKADE_TIERS_LINUX_TURNS_H_

#include <cstddef>
#include <functional>
#include <list>
#include <memory>

#include "base/event_loop.h"

namespace stockade {

class Turns {
 public:
  // Letting go of it ends the turn, or the wait. It must not outlive the Turns.
  using Ticket = std::shared_ptr<const void>;

  Turns(EventLoop& loop, size_t width) : width_(width), timer_(loop) {}

  // Calls `begin` from the loop, in the order of asking.
  Ticket Take(std::function<void()> begin);

 private:
  void AdvanceSoon();

  size_t width_;
  std::list<std::function<void()>> queue_;  // Those that have begun are empty, and come first.
  Timer timer_;
};

}  // namespace stockade

#endif  // STOCKADE_TIERS_LINUX_TURNS_H_
