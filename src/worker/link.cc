#include "worker/link.h"

#include <unistd.h>

#include <cerrno>

#include "base/fd.h"

namespace stockade::worker {

Result<std::vector<Channel::Event>> Link::Read() {
  const ssize_t size = TEMP_FAILURE_RETRY(read(socket_, buffer_.data(), buffer_.size()));
  if (size <= 0) return Failure{ErrorCode::kClosed, "the supervisor has gone"};
  const std::scoped_lock lock(mutex_);
  auto events = channel_.Receive({buffer_.data(), static_cast<size_t>(size)});
  Flush();
  credited_.notify_all();
  return events;
}

void Link::Send(StreamId stream, const Message& message) {
  const std::scoped_lock lock(mutex_);
  channel_.Send(stream, message);
  // Ended always follows these, and takes them along.
  if (message.kind != MessageKind::kDone && message.kind != MessageKind::kChanged) Flush();
}

bool Link::AwaitRoom(StreamId stream, Duration limit) {
  std::unique_lock lock(mutex_);
  if (channel_.Backlog(stream) > 0) Flush();
  return credited_.wait_for(lock, limit, [&] { return channel_.Backlog(stream) == 0; });
}

void Link::SetPaused(StreamId stream, bool paused) {
  const std::scoped_lock lock(mutex_);
  channel_.SetPaused(stream, paused);
  Flush();
}

void Link::Finish(StreamId stream) {
  const std::scoped_lock lock(mutex_);
  channel_.Finish(stream);
  Flush();
}

// The supervisor always reads, so this cannot block for long. If it has gone, Read says so.
void Link::Flush() { (void)SendAll(socket_, channel_.TakeOutput()); }

}  // namespace stockade::worker
