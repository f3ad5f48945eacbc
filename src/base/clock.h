#ifndef STOCKADE_BASE_CLOCK_H_
#define STOCKADE_BASE_CLOCK_H_

#include <chrono>

namespace stockade {

using Duration = std::chrono::nanoseconds;
using Instant = std::chrono::steady_clock::time_point;
using WallTime = std::chrono::system_clock::time_point;

// The real time. Tests override it.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual Instant Now() const { return std::chrono::steady_clock::now(); }
  virtual WallTime WallNow() const { return std::chrono::system_clock::now(); }
};

}  // namespace stockade

#endif  // STOCKADE_BASE_CLOCK_H_
