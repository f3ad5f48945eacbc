#include "tiers/linux/turns.h"

#include <utility>

namespace stockade {

Turns::Ticket Turns::Take(std::function<void()> begin) {
  const auto place = queue_.insert(queue_.end(), std::move(begin));
  AdvanceSoon();
  return {this, [this, place](const void* /*self*/) {
            queue_.erase(place);
            AdvanceSoon();
          }};
}

// One at a time, since each may change the queue.
void Turns::AdvanceSoon() {
  if (queue_.empty()) return;
  timer_.Set({}, [this] {
    size_t begun = 0;
    for (auto next = queue_.begin(); next != queue_.end() && begun < width_; ++next, ++begun) {
      if (!*next) continue;
      AdvanceSoon();
      return std::exchange(*next, nullptr)();
    }
  });
}

}  // namespace stockade
