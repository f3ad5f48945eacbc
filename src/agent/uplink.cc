#include "agent/uplink.h"

#include <utility>

namespace stockade::agent {

Uplink::Uplink(EventLoop& loop, Fd socket, std::function<Status(Message)> on_message)
    : loop_(loop),
      on_message_(std::move(on_message)),
      socket_(loop, std::move(socket), [this](std::string_view bytes) {
        status_ = OnData(bytes);
        if (bytes.empty() || !status_.ok()) loop_.Stop();
      }) {}

void Uplink::Send(const Message& message) {
  const MessageKind kind = message.kind;
  if (kind == MessageKind::kReady) {
    channel_.Send(kControlStream, message);
  } else if (kind == MessageKind::kFileReply || kind == MessageKind::kProcessReply) {
    channel_.Send(FileStreamOf(stream_), message);
  } else {
    channel_.Send(stream_, message);
  }
  FlushSoon();
}

void Uplink::Throttle(Conduit& source) {
  if (congested()) throttled_.push_back(source.Pause());
}

void Uplink::SetPaused(bool paused) {
  channel_.SetPaused(stream_, paused);
  FlushSoon();
}

// The messages of one event go out in one write.
void Uplink::FlushSoon() {
  if (std::exchange(flushing_, true)) return;
  loop_.Post([this] {
    flushing_ = false;
    socket_.Write(channel_.TakeOutput());
  });
}

Status Uplink::OnData(std::string_view bytes) {
  using Type = Channel::Event::Type;
  STOCKADE_TRY(std::vector<Channel::Event> events, channel_.Receive(bytes));
  for (Channel::Event& event : events) {
    if (event.type == Type::kOpened) stream_ = RunStreamOf(event.stream);
    if (event.type == Type::kFinished) loop_.Stop();
    if (event.type == Type::kMessage) STOCKADE_CHECK(on_message_(std::move(event.message)));
  }
  if (!congested()) {
    for (const auto& resume : std::exchange(throttled_, {})) resume();
  }
  FlushSoon();
  return {};
}

}  // namespace stockade::agent
