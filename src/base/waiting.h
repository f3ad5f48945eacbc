// What tasks wait for. All of it resumes them from the event loop, never from inside another call.
#ifndef STOCKADE_BASE_WAITING_H_
#define STOCKADE_BASE_WAITING_H_

#include <coroutine>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/clock.h"
#include "base/event_loop.h"
#include "base/result.h"
#include "base/task.h"

namespace stockade {

// Awaits one callback. If the task has been cancelled by then, the callback does nothing.
class Callback : public std::suspend_always {
 public:
  using Arrange = std::function<void(std::function<void()>)>;

  explicit Callback(Arrange arrange) : arrange_(std::move(arrange)) {}
  void await_suspend(std::coroutine_handle<> task);

 private:
  Arrange arrange_;
  std::shared_ptr<std::coroutine_handle<>> task_;
};

Callback Readable(Watch& watch);
Callback Writable(Watch& watch);
Callback Sleep(Timer& timer, Duration delay);
// Lets all other work have a turn.
Callback Yield(EventLoop& loop);
// Ends only by being cancelled.
Task<Status> Forever();

// The value of work that gives it to a callback. That must come from the event loop.
template <typename T>
Task<T> Awaiting(std::function<void(std::function<void(T)>)> start) {
  const auto value = std::make_shared<std::optional<T>>();
  Callback given([&start, &value](const std::function<void()>& wake) {
    start([value, wake](T result) {
      value->emplace(std::move(result));
      wake();
    });
  });
  co_await given;
  co_return std::move(**value);  // NOLINT(*-unchecked-optional-access): it is set before the wake.
}

// Wakes one waiting task. It remembers nothing: wait in a loop that checks the condition.
class Signal {
 public:
  explicit Signal(EventLoop& loop) : loop_(loop) {}

  Callback Wait();
  void Notify();
  bool awaited() const { return wake_ != nullptr; }

 private:
  EventLoop& loop_;
  std::function<void()> wake_;
};

// The same for any number of tasks.
class Condition {
 public:
  explicit Condition(EventLoop& loop) : loop_(loop) {}

  Callback Wait();
  void NotifyAll();

 private:
  EventLoop& loop_;
  std::list<std::function<void()>> wakes_;
};

// Lets one task at a time through.
class Turnstile {
 public:
  explicit Turnstile(EventLoop& loop) : freed_(loop) {}

  // The turn lasts as long as the value, which the turnstile must outlive.
  Task<std::shared_ptr<void>> Enter();

 private:
  Condition freed_;
  bool taken_ = false;
};

// The value of whichever ends first. The other is cancelled.
template <typename T>
Task<T> First(EventLoop& loop, Task<T> one, Task<T> other) {
  Signal ended(loop);
  one.Start([&ended] { ended.Notify(); });
  if (!one.done()) other.Start([&ended] { ended.Notify(); });
  // Locals, so that they are gone before `ended` is, and before our caller goes on.
  Task<T> first = std::move(one);
  Task<T> second = std::move(other);
  while (!first.done() && !second.done()) co_await ended.Wait();
  co_return std::move(first.done() ? first.value() : second.value());
}

// Ends when both have succeeded, or with the first failure, which cancels the other.
Task<Status> Both(EventLoop& loop, Task<Status> one, Task<Status> other);

template <typename T>
Task<Result<T>> FailAfter(EventLoop& loop, Duration delay, Failure failure) {
  Timer timer(loop);
  co_await Sleep(timer, delay);
  co_return failure;
}

// Cancels the task if it takes longer, and fails with kNetwork: "WHAT timed out".
template <typename T>
Task<Result<T>> Within(EventLoop& loop, Duration limit, const char* what, Task<Result<T>> task) {
  Failure late{ErrorCode::kNetwork, std::string(what) + " timed out"};
  return First(loop, std::move(task), FailAfter<T>(loop, limit, std::move(late)));
}

// For a caller outside the loop, which nothing else may stop meanwhile.
template <typename T>
T RunToEnd(EventLoop& loop, Task<T> task) {
  bool waits = false;
  task.Start([&loop, &waits] {
    if (waits) loop.Stop();
  });
  waits = !task.done();
  if (waits) loop.Run();
  return std::move(task.value());
}

// Owns tasks that nothing awaits, until they end. Destroying it cancels them.
class TaskSet {
 public:
  explicit TaskSet(EventLoop& loop) : loop_(loop) {}

  // Starts it from the event loop. Its value is dropped.
  void Add(Task<Status> task);
  // The same, but it runs at once, up to its first wait.
  void Start(Task<Status> task);
  size_t size() const { return tasks_->size(); }

 private:
  using Tasks = std::list<Task<Status>>;

  EventLoop& loop_;
  std::shared_ptr<Tasks> tasks_ = std::make_shared<Tasks>();
};

}  // namespace stockade

#endif  // STOCKADE_BASE_WAITING_H_
