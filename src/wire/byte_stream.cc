#include "wire/byte_stream.h"

#include <utility>

namespace stockade {
namespace {

// Beyond this the other end gets no more credit.
constexpr size_t kMaxUnread = Channel::kWindow / 2;
// Smaller pieces are joined, so that a flood of them costs no more than its bytes.
constexpr size_t kSmallPiece = size_t{16} << 10U;

Failure Reset() { return {ErrorCode::kNetwork, "the connection was reset"}; }

}  // namespace

ByteStream::ByteStream(ByteStreams& all, StreamId id)
    : all_(all), id_(id), readable_(all.loop_), writable_(all.loop_) {
  all_.open_.emplace(id_, this);
}

ByteStream::~ByteStream() {
  all_.open_.erase(id_);
  all_.channel_.Cancel(id_);
  all_.flush_();
}

Task<Result<std::string>> ByteStream::Read() {
  while (unread_.empty()) {
    if (finished_there_) co_return std::string();
    if (cancelled_) co_return Reset();
    co_await readable_.Wait();
  }
  std::string bytes = std::move(unread_.front());
  unread_.pop_front();
  unread_size_ -= bytes.size();
  SetPaused(unread_size_ > kMaxUnread);
  co_return bytes;
}

Task<Status> ByteStream::Write(std::string_view bytes) {
  while (!cancelled_) {
    bytes.remove_prefix(all_.channel_.SendBytes(id_, bytes));
    all_.flush_();
    if (bytes.empty()) co_return Status();
    co_await writable_.Wait();
  }
  co_return Reset();
}

void ByteStream::Finish() {
  all_.channel_.Finish(id_);
  all_.flush_();
}

Task<Status> ByteStream::UntilCancelled() {
  while (!cancelled_) co_await readable_.Wait();
  co_return Status();
}

void ByteStream::SetPaused(bool paused) {
  if (std::exchange(paused_, paused) == paused) return;
  all_.channel_.SetPaused(id_, paused);
  all_.flush_();
}

Status ByteStream::OnEvent(Channel::Event event) {
  readable_.Notify();
  if (event.type == Channel::Event::Type::kFinished) {
    finished_there_ = true;
  } else if (event.type == Channel::Event::Type::kCancelled) {
    cancelled_ = true;
    writable_.Notify();
  } else if (event.message.kind != MessageKind::kBytes) {
    return Failure{ErrorCode::kProtocol, "a connection carries more than bytes"};
  } else if (std::string& bytes = event.message.body; !bytes.empty()) {
    unread_size_ += bytes.size();
    if (!unread_.empty() && unread_.back().size() < kSmallPiece) {
      unread_.back() += bytes;
    } else {
      unread_.push_back(std::move(bytes));
    }
    SetPaused(unread_size_ > kMaxUnread);
  }
  return {};
}

Status ByteStreams::OnEvent(Channel::Event event) {
  const auto found = open_.find(event.stream);
  return found == open_.end() ? Status() : found->second->OnEvent(std::move(event));
}

void ByteStreams::WakeWriters() {
  for (const auto& [id, stream] : open_) {
    if (stream->writable_.awaited() && channel_.HasCredit(id)) stream->writable_.Notify();
  }
}

}  // namespace stockade
