// The supervisor's one thread. Everything here is used from that thread alone. A callback may
// destroy the Timer or Watch that called it, and none is called after its owner is destroyed.
#ifndef STOCKADE_BASE_EVENT_LOOP_H_
#define STOCKADE_BASE_EVENT_LOOP_H_

#include <functional>
#include <memory>

#include "base/clock.h"

namespace stockade {

class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  // Returns after Stop, or when there is nothing left to wait for. It may be called again.
  void Run();
  void Stop();
  void Post(std::function<void()> work);

 private:
  friend class Timer;
  friend class Watch;
  struct State;
  std::unique_ptr<State> state_;
};

class Timer {
 public:
  explicit Timer(EventLoop& loop);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  // Replaces whatever was set before.
  void Set(Duration delay, std::function<void()> callback);
  void Cancel();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Waits on a descriptor that outlives it, and makes that descriptor non-blocking.
class Watch {
 public:
  Watch(EventLoop& loop, int fd);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  // Each calls back once. A descriptor that cannot be waited on counts as ready.
  void WhenReadable(std::function<void()> callback);
  void WhenWritable(std::function<void()> callback);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace stockade

#endif  // STOCKADE_BASE_EVENT_LOOP_H_
