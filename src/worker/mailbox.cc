#include "worker/mailbox.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace stockade::worker {
namespace {

// Beyond this the rest waits in the supervisor, which holds each sandbox to a limit.
constexpr size_t kMaxUnread = size_t{8} << 20U;

size_t CostOf(const Message& message) { return sizeof message + message.size(); }

}  // namespace

void Mailbox::BeginRun(uint32_t run) {
  const std::scoped_lock lock(mutex_);
  run_ = run;
  open_ = true;
}

void Mailbox::Post(Message message) {
  {
    const std::scoped_lock lock(mutex_);
    if (!open_) return;
    Count(CostOf(message), 0);
    messages_.push_back(std::move(message));
  }
  changed_.notify_one();
}

void Mailbox::PostFirst(Message message) {
  const std::scoped_lock lock(mutex_);
  Count(CostOf(message), 0);
  messages_.push_front(std::move(message));
}

void Mailbox::PostFileReply(Message message) {
  {
    const std::scoped_lock lock(mutex_);
    file_reply_ = std::move(message);
  }
  changed_.notify_one();
}

void Mailbox::Give(Order order, uint32_t run) {
  const std::scoped_lock lock(mutex_);
  uint32_t& latest = order == Order::kAbort ? aborted_ : interrupted_;
  latest = std::max(latest, run);
  changed_.notify_one();
}

void Mailbox::AbortAll() { Give(Order::kAbort, std::numeric_limits<uint32_t>::max()); }

Mailbox::Order Mailbox::order() {
  const std::scoped_lock lock(mutex_);
  return OrderLocked();
}

Mailbox::Order Mailbox::OrderLocked() const {
  if (aborted_ >= run_) return Order::kAbort;
  return interrupted_ >= run_ ? Order::kInterrupt : Order::kCarryOn;
}

std::optional<Message> Mailbox::Next(Duration limit) {
  std::unique_lock lock(mutex_);
  const auto ready = [this] { return !messages_.empty() || OrderLocked() != Order::kCarryOn; };
  if (limit > Duration::zero()) changed_.wait_for(lock, limit, ready);
  if (messages_.empty()) return std::nullopt;
  Message message = std::move(messages_.front());
  messages_.pop_front();
  Count(0, CostOf(message));
  return message;
}

std::optional<Message> Mailbox::AwaitFileReply(uint32_t id) {
  std::unique_lock lock(mutex_);
  const auto answered = [this, id] { return file_reply_ && file_reply_->id == id; };
  changed_.wait(lock, [&] { return answered() || OrderLocked() == Order::kAbort; });
  return answered() ? std::exchange(file_reply_, std::nullopt) : std::nullopt;
}

bool Mailbox::Sleep(Duration duration) {
  std::unique_lock lock(mutex_);
  const auto stopped = [this] { return OrderLocked() != Order::kCarryOn; };
  if (duration > Duration::zero()) changed_.wait_for(lock, duration, stopped);
  return !stopped();
}

void Mailbox::EndRun() {
  const std::scoped_lock lock(mutex_);
  open_ = false;
  messages_.clear();
  Count(0, bytes_);
}

void Mailbox::Count(size_t added, size_t removed) {
  const bool was_full = bytes_ > kMaxUnread;
  bytes_ = bytes_ + added - removed;
  if (was_full != (bytes_ > kMaxUnread)) link_.SetPaused(stream_, !was_full);
}

}  // namespace stockade::worker
