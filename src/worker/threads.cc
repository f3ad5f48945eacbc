#include "worker/threads.h"

#include <pthread.h>

#include <cerrno>
#include <chrono>
#include <utility>

namespace stockade::worker {

Status Threads::Start() {
  const std::scoped_lock lock(mutex_);
  return AddThread();
}

void Threads::Submit(std::function<void()> job) {
  {
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(std::move(job));
    if (busy_ + jobs_.size() > threads_) (void)AddThread();
  }
  submitted_.notify_one();
}

Status Threads::AddThread() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_size_);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_t thread{};
  const auto serve = [](void* self) -> void* {
    static_cast<Threads*>(self)->Serve();
    return nullptr;
  };
  const int error = pthread_create(&thread, &attributes, serve, this);
  pthread_attr_destroy(&attributes);
  if (error != 0) {
    errno = error;
    return ErrnoFailure(ErrorCode::kInternal, "cannot start a thread");
  }
  ++threads_;
  return {};
}

void Threads::Serve() {
  std::unique_lock lock(mutex_);
  for (;;) {
    if (!submitted_.wait_for(lock, std::chrono::seconds(5), [this] { return !jobs_.empty(); })) {
      if (threads_ == 1) continue;
      --threads_;
      return;
    }
    std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    ++busy_;
    lock.unlock();
    job();
    job = nullptr;  // What it held may be slow to destroy.
    lock.lock();
    --busy_;
  }
}

}  // namespace stockade::worker
