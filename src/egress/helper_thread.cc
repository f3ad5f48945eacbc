#include "egress/helper_thread.h"

#include <pthread.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

#include "base/fd.h"
#include "base/waiting.h"

namespace stockade {
namespace {

constexpr size_t kStackSize = 128 << 20;  // Only what is touched takes memory.

struct Job {
  HelperThread::Work work;
  Fd bell;
};

}  // namespace

struct HelperThread::State {
  struct Ticket {
    const void* asker;
    std::weak_ptr<Job> job;
  };

  Status Start() {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kStackSize);
    pthread_t made{};
    const auto enter = [](void* self) -> void* {
      while (const std::shared_ptr<Job> job = static_cast<State*>(self)->Next()) {
        job->work();
        eventfd_write(job->bell.get(), 1);
      }
      return nullptr;
    };
    errno = pthread_create(&made, &attributes, enter, this);
    pthread_attr_destroy(&attributes);
    if (errno != 0) return ErrnoFailure(ErrorCode::kInternal, "cannot start a thread");
    thread = made;
    return {};
  }

  void Add(const void* asker, const std::shared_ptr<Job>& job) {
    const std::scoped_lock lock(mutex);
    std::erase_if(queue, [](const auto& entry) { return entry.second.job.expired(); });
    uint64_t last = round;
    for (const auto& [its_round, ticket] : queue) {
      if (ticket.asker == asker) last = std::max(last, its_round);
    }
    queue.emplace(last + 1, Ticket{asker, job});
    changed.notify_one();
  }

  // Null when it is time to stop.
  std::shared_ptr<Job> Next() {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [this] { return stopping || !queue.empty(); });
      if (stopping) return nullptr;
      const auto first = queue.extract(queue.begin());
      round = first.key();
      if (std::shared_ptr<Job> job = first.mapped().job.lock()) return job;
    }
  }

  std::optional<pthread_t> thread;
  std::mutex mutex;  // For all below.
  std::condition_variable changed;
  std::multimap<uint64_t, Ticket> queue;  // By round. An asker has one job in each.
  uint64_t round = 0;
  bool stopping = false;
};

HelperThread::HelperThread(EventLoop& loop) : loop_(loop), state_(std::make_unique<State>()) {}

HelperThread::~HelperThread() {
  if (!state_->thread) return;
  {
    const std::scoped_lock lock(state_->mutex);
    state_->stopping = true;
  }
  state_->changed.notify_one();
  pthread_join(*state_->thread, nullptr);
}

Task<Status> HelperThread::Run(const void* asker, Work work) {
  if (!state_->thread) STOCKADE_CO_CHECK(state_->Start());
  const auto job = std::make_shared<Job>();
  job->work = std::move(work);
  job->bell = Fd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!job->bell.valid()) co_return ErrnoFailure(ErrorCode::kInternal, "cannot wait for a thread");
  Watch watch(loop_, job->bell.get());
  state_->Add(asker, job);
  eventfd_t rings = 0;
  while (eventfd_read(job->bell.get(), &rings) != 0) co_await Readable(watch);
  co_return Status();
}

}  // namespace stockade
