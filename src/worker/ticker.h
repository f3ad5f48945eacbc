// Makes running guests check in every few milliseconds, and sleeps while there are none.
#ifndef STOCKADE_WORKER_TICKER_H_
#define STOCKADE_WORKER_TICKER_H_

#include <atomic>
#include <chrono>
#include <thread>

#include "base/clock.h"
#include "worker/engine.h"

namespace stockade::worker {

class Ticker {
 public:
  static constexpr Duration kPeriod = std::chrono::milliseconds(10);

  void RunStarted() {
    if (running_++ == 0) running_.notify_one();
  }
  void RunEnded() { --running_; }

  [[noreturn]] void TickForEver(const Engine& engine) {
    for (;;) {
      running_.wait(0);
      std::this_thread::sleep_for(kPeriod);
      engine.Tick();
    }
  }

 private:
  std::atomic<int> running_ = 0;
};

}  // namespace stockade::worker

#endif  // STOCKADE_WORKER_TICKER_H_
