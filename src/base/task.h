// Coroutines on the event loop, so that a protocol reads from top to bottom.
//
// - A Task starts when it is awaited, and destroying it cancels it at its current wait. Nothing may
//   destroy a task that is running: whatever ends one from inside must be posted to the loop.
// - A coroutine outlives its call's temporaries unless it is awaited in the same expression.
// - g++ 12 destroys braced and lambda temporaries twice in a co_await expression: name them first.
#ifndef STOCKADE_BASE_TASK_H_
#define STOCKADE_BASE_TASK_H_

#include <coroutine>
#include <exception>
#include <functional>
#include <optional>
#include <utility>

#include "base/result.h"

namespace stockade {

template <typename T>
class [[nodiscard]] Task {
 public:
  struct promise_type {  // NOLINT(readability-identifier-naming): the language's name.
    struct Finish : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
        if (self.promise().on_done) self.promise().on_done();
        return self.promise().waiter;
      }
    };

    Task get_return_object() { return Task(*this); }
    std::suspend_always initial_suspend() { return {}; }
    Finish final_suspend() noexcept { return {}; }
    void return_value(T result) { value.emplace(std::move(result)); }
    void unhandled_exception() { std::terminate(); }

    std::optional<T> value;
    std::coroutine_handle<> waiter = std::noop_coroutine();
    std::function<void()> on_done;
  };

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Task() {
    if (handle_) handle_.destroy();
  }

  // In place of awaiting it. `on_done` is called from inside the task, perhaps at once.
  void Start(std::function<void()> on_done) {
    handle_.promise().on_done = std::move(on_done);
    handle_.resume();
  }
  bool done() const { return handle_.promise().value.has_value(); }
  T& value() { return *handle_.promise().value; }

  bool await_ready() const { return false; }
  // A task that never waits returns like a function, so a loop of them does not grow the stack.
  bool await_suspend(std::coroutine_handle<> waiter) {
    handle_.resume();
    handle_.promise().waiter = waiter;
    return !done();
  }
  T await_resume() { return std::move(value()); }

 private:
  explicit Task(promise_type& promise)
      : handle_(std::coroutine_handle<promise_type>::from_promise(promise)) {}

  std::coroutine_handle<promise_type> handle_;
};

}  // namespace stockade

// STOCKADE_CHECK and STOCKADE_TRY, for coroutines.
// NOLINTBEGIN(performance-unnecessary-copy-initialization): a reference could outlive an awaiter.
#define STOCKADE_CO_CHECK(expression)                                               \
  do {                                                                              \
    if (auto checked_ = (expression); !checked_.ok()) co_return checked_.failure(); \
  } while (false)
// NOLINTEND(performance-unnecessary-copy-initialization)

#define STOCKADE_CO_TRY(target, expression) \
  STOCKADE_CO_TRY_AS(STOCKADE_JOIN(tried_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot stand in parentheses.
#define STOCKADE_CO_TRY_AS(name, target, expression) \
  auto name = (expression);                          \
  if (!name.ok()) co_return name.failure();          \
  target = *std::move(name)
// NOLINTEND(bugprone-macro-parentheses)

#endif  // STOCKADE_BASE_TASK_H_
