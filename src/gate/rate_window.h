#ifndef STOCKADE_GATE_RATE_WINDOW_H_
#define STOCKADE_GATE_RATE_WINDOW_H_

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/units.h"

namespace stockade {

// The events within the latest period of a rate.
class RateWindow {
 public:
  void Add(Instant now) { recent_.push_back(now); }
  // Why there is no room for one more, beside those that are `reserved`.
  std::optional<std::string> Check(const Rate& rate, Instant now, int64_t reserved = 0);

 private:
  std::deque<Instant> recent_;
};

}  // namespace stockade

#endif  // STOCKADE_GATE_RATE_WINDOW_H_
