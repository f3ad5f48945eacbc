#include "base/waiting.h"

namespace stockade {
namespace {

using Tasks = std::list<Task<Status>>;

void StartAt(EventLoop& loop, const std::weak_ptr<Tasks>& weak, Tasks::iterator place) {
  place->Start([&loop, weak, place] {
    loop.Post([weak, place] {
      if (const auto tasks = weak.lock()) tasks->erase(place);
    });
  });
}

}  // namespace

void Callback::await_suspend(std::coroutine_handle<> task) {
  task_ = std::make_shared<std::coroutine_handle<>>(task);
  arrange_([weak = std::weak_ptr(task_)] {
    if (weak.expired()) return;
    const std::coroutine_handle<> waiting = *weak.lock();
    waiting.resume();
  });
}

Callback Readable(Watch& watch) {
  return Callback([&watch](auto wake) { watch.WhenReadable(std::move(wake)); });
}

Callback Writable(Watch& watch) {
  return Callback([&watch](auto wake) { watch.WhenWritable(std::move(wake)); });
}

Callback Sleep(Timer& timer, Duration delay) {
  return Callback([&timer, delay](auto wake) { timer.Set(delay, std::move(wake)); });
}

Callback Yield(EventLoop& loop) {
  return Callback([&loop](auto wake) { loop.Post(std::move(wake)); });
}

Callback Signal::Wait() {
  return Callback([this](auto wake) { wake_ = std::move(wake); });
}

void Signal::Notify() {
  if (wake_) loop_.Post(std::exchange(wake_, nullptr));
}

Callback Condition::Wait() {
  return Callback([this](auto wake) { wakes_.push_back(std::move(wake)); });
}

void Condition::NotifyAll() {
  for (auto& wake : std::exchange(wakes_, {})) loop_.Post(std::move(wake));
}

Task<std::shared_ptr<void>> Turnstile::Enter() {
  while (taken_) co_await freed_.Wait();
  taken_ = true;
  co_return std::shared_ptr<Turnstile>(this, [](Turnstile* self) {
    self->taken_ = false;
    self->freed_.NotifyAll();
  });
}

Task<Status> Both(EventLoop& loop, Task<Status> one, Task<Status> other) {
  Signal ended(loop);
  Task<Status> first = std::move(one);
  Task<Status> second = std::move(other);
  first.Start([&ended] { ended.Notify(); });
  second.Start([&ended] { ended.Notify(); });
  while (true) {
    if (first.done()) STOCKADE_CO_CHECK(first.value());
    if (second.done()) STOCKADE_CO_CHECK(second.value());
    if (first.done() && second.done()) co_return Status();
    co_await ended.Wait();
  }
}

void TaskSet::Start(Task<Status> task) {
  const auto place = tasks_->insert(tasks_->end(), std::move(task));
  StartAt(loop_, tasks_, place);
}

void TaskSet::Add(Task<Status> task) {
  const auto place = tasks_->insert(tasks_->end(), std::move(task));
  loop_.Post([&loop = loop_, weak = std::weak_ptr(tasks_), place] {
    if (!weak.expired()) StartAt(loop, weak, place);
  });
}

Task<Status> Forever() {
  co_await std::suspend_always();
  co_return Status();
}

}  // namespace stockade
