#include "cli/background.h"

#include <sys/eventfd.h>

#include <cerrno>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>

#include "base/fd.h"

namespace stockade {

struct Background::Shared {
  Shared() {
    if (!bell.valid()) throw std::system_error(errno, std::generic_category(), "eventfd");
  }

  void Serve() {
    for (;;) {
      std::unique_lock lock(mutex);
      changed.wait(lock, [this] { return abandoned || work != nullptr; });
      if (abandoned) return;
      const std::function<void()> taken = std::exchange(work, nullptr);
      lock.unlock();
      taken();
      eventfd_write(bell.get(), 1);
    }
  }

  const Fd bell{eventfd(0, EFD_CLOEXEC)};
  std::mutex mutex;  // Guards what follows.
  std::condition_variable changed;
  std::function<void()> work;
  bool abandoned = false;
};

Background::Background(EventLoop& loop)
    : shared_(std::make_shared<Shared>()), watch_(loop, shared_->bell.get()) {}

Background::~Background() {
  const std::lock_guard lock(shared_->mutex);
  shared_->abandoned = true;
  shared_->changed.notify_one();
}

void Background::Begin(std::function<void()> work, std::function<void()> done) {
  if (!std::exchange(has_thread_, true)) {
    std::thread([shared = shared_] { shared->Serve(); }).detach();
  }
  idle_ = false;
  AwaitBell(std::move(done));
  const std::lock_guard lock(shared_->mutex);
  shared_->work = std::move(work);
  shared_->changed.notify_one();
}

void Background::AwaitBell(std::function<void()> done) {
  watch_.WhenReadable([this, done = std::move(done)]() mutable {
    eventfd_t rings = 0;
    if (eventfd_read(shared_->bell.get(), &rings) != 0) return AwaitBell(std::move(done));
    idle_ = true;
    done();
  });
}

}  // namespace stockade
