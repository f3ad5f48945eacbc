#include "base/event_loop.h"

#include <cstdint>
#include <utility>  // Before Asio, some versions of which forget it.

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

namespace stockade {

namespace asio = boost::asio;

struct EventLoop::State {
  asio::io_context context{1};
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::Run() {
  state_->context.restart();
  state_->context.run();
}

void EventLoop::Stop() { state_->context.stop(); }
void EventLoop::Post(std::function<void()> work) { asio::post(state_->context, std::move(work)); }

struct Timer::State {
  explicit State(asio::io_context& context) : timer(context) {}
  asio::steady_timer timer;
  // Asio cannot cancel a wait that is already due, so each wait remembers which one it is.
  uint64_t generation = 0;
};

Timer::Timer(EventLoop& loop) : state_(std::make_shared<State>(loop.state_->context)) {}
Timer::~Timer() = default;

void Timer::Set(Duration delay, std::function<void()> callback) {
  state_->timer.expires_after(delay);
  state_->timer.async_wait([weak = std::weak_ptr(state_), generation = ++state_->generation,
                            callback = std::move(callback)](boost::system::error_code /*error*/) {
    if (!weak.expired() && weak.lock()->generation == generation) callback();
  });
}

void Timer::Cancel() {
  ++state_->generation;
  state_->timer.cancel();
}

struct Watch::State : std::enable_shared_from_this<State> {
  explicit State(asio::io_context& context) : descriptor(context) {}

  void Wait(asio::posix::descriptor_base::wait_type type, std::function<void()> callback) {
    descriptor.async_wait(type, [weak = weak_from_this(), callback = std::move(callback)](
                                    boost::system::error_code /*error*/) {
      if (!weak.expired()) callback();
    });
  }

  asio::posix::stream_descriptor descriptor;
};

Watch::Watch(EventLoop& loop, int fd) : state_(std::make_shared<State>(loop.state_->context)) {
  boost::system::error_code ignored;  // Each wait then ends at once.
  ignored = state_->descriptor.assign(fd, ignored);
}

Watch::~Watch() { state_->descriptor.release(); }

void Watch::WhenReadable(std::function<void()> callback) {
  state_->Wait(asio::posix::descriptor_base::wait_read, std::move(callback));
}

void Watch::WhenWritable(std::function<void()> callback) {
  state_->Wait(asio::posix::descriptor_base::wait_write, std::move(callback));
}

}  // namespace stockade
