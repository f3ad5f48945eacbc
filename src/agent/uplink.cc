#include "agent/uplink.h"

#include <utility>

namespace stockade::agent {

Uplink::Uplink(EventLoop& loop, Fd socket, Fd output, std::function<Status(Message)> on_message)
    : loop_(loop),
      on_message_(std::move(on_message)),
      socket_(loop, std::move(socket), [this](std::string_view bytes) {
        status_ = OnData(bytes);
        if (bytes.empty() || !status_.ok()) loop_.Stop();
      }) {
  if (output.valid()) output_.emplace(loop, std::move(output), nullptr);
}

void Uplink::Send(const Message& message) {
  const MessageKind kind = message.kind;
  if (kind == MessageKind::kReady) {
    channel_.Send(kControlStream, message);
  } else if (kind == MessageKind::kFileRequest || kind == MessageKind::kFileReply ||
             kind == MessageKind::kProcessReply || kind == MessageKind::kConnect ||
             kind == MessageKind::kDropped) {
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
    (output_ ? *output_ : socket_).Write(channel_.TakeOutput());
  });
}

Status Uplink::OnEvent(Channel::Event event) {
  using Type = Channel::Event::Type;
  if (event.type == Type::kOpened) {
    if (stream_ == kControlStream) stream_ = event.stream;  // Later ones are connections.
  } else if (event.stream <= FileStreamOf(stream_)) {
    if (event.type == Type::kFinished) loop_.Stop();
    if (event.type == Type::kMessage) return on_message_(std::move(event.message));
  } else if (event.message.kind == MessageKind::kConnected) {
    on_connected_(event.message.id, std::make_unique<ByteStream>(byte_streams_, event.stream));
  } else {
    return byte_streams_.OnEvent(std::move(event));
  }
  return {};
}

Status Uplink::OnData(std::string_view bytes) {
  STOCKADE_TRY(std::vector<Channel::Event> events, channel_.Receive(bytes));
  for (Channel::Event& event : events) STOCKADE_CHECK(OnEvent(std::move(event)));
  byte_streams_.WakeWriters();
  if (!congested()) {
    for (const auto& resume : std::exchange(throttled_, {})) resume();
  }
  FlushSoon();
  return {};
}

}  // namespace stockade::agent
