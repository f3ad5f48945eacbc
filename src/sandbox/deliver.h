#ifndef STOCKADE_SANDBOX_DELIVER_H_
#define STOCKADE_SANDBOX_DELIVER_H_

#include <functional>
#include <type_traits>
#include <utility>

#include "base/event_loop.h"

namespace stockade {

// Calls `done`, if there is one, from the event loop.
template <typename Outcome>
void Deliver(EventLoop& loop, std::function<void(Outcome)> done,
             std::type_identity_t<Outcome> outcome) {
  if (!done) return;
  loop.Post([done = std::move(done), outcome = std::move(outcome)]() mutable {
    done(std::move(outcome));
  });
}

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_DELIVER_H_
