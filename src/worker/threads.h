// Threads with stacks deep enough for a guest. There is one for each job, so that a busy guest
// never delays another; idle ones leave.
#ifndef STOCKADE_WORKER_THREADS_H_
#define STOCKADE_WORKER_THREADS_H_

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>

#include "base/result.h"

namespace stockade::worker {

// Lives until the process exits.
class Threads {
 public:
  explicit Threads(size_t stack_size) : stack_size_(stack_size) {}

  // Starts the first thread, which stays: if no more can be had, jobs wait for it.
  Status Start();
  void Submit(std::function<void()> job);

 private:
  Status AddThread();
  void Serve();

  size_t stack_size_;
  std::mutex mutex_;
  std::condition_variable submitted_;
  std::deque<std::function<void()>> jobs_;
  size_t threads_ = 0;
  size_t busy_ = 0;
};

}  // namespace stockade::worker

#endif  // STOCKADE_WORKER_THREADS_H_
