// All that cuts a peer's bytes into messages, and the binary messages themselves.
#include <functional>

#include "agent/guest_message.h"
#include "base/text.h"
#include "fuzz/fuzzing.h"
#include "http/websocket.h"
#include "meter/gvisor_trace.h"
#include "wire/channel.h"
#include "wire/file_protocol.h"
#include "wire/packet.h"

namespace stockade {
namespace {

// Describes what some more bytes complete.
using Reader = std::function<Result<std::string>(std::string_view)>;

std::string Describe(const Message& message) {
  return Concat(static_cast<int>(message.kind), ' ', message.id, message.head, '|', message.body);
}

Reader ChannelReader(Channel::Side side) {
  const auto channel = std::make_shared<Channel>(side);
  if (side == Channel::Side::kSupervisor) {
    channel->Open(2);
    channel->OpenForBytes(4);
    channel->Send(2, {.body = std::string(Channel::kWindow + 1, 'x')});
  }
  return [channel](std::string_view bytes) -> Result<std::string> {
    STOCKADE_TRY(const std::vector<Channel::Event> events, channel->Receive(bytes));
    std::string all;
    for (const Channel::Event& event : events) {
      all += Concat(static_cast<int>(event.type), ' ', event.stream, Describe(event.message));
    }
    return all;
  };
}

Reader OwnerReader() {
  return [reader = PacketReader()](std::string_view bytes) mutable -> Result<std::string> {
    STOCKADE_TRY(const std::vector<Packet> packets, reader.Receive(bytes));
    std::string all;
    for (const Packet& packet : packets) all += EncodePacket(packet.head, packet.body);
    return all;
  };
}

Reader RunnerReader() {
  return [reader = agent::MessageReader(1 << 16)](
             std::string_view bytes) mutable -> Result<std::string> {
    std::string all;
    while (!bytes.empty()) {
      STOCKADE_TRY(const std::optional<Message> message, reader.Take(bytes));
      if (message) all += Describe(*message);
    }
    return all;
  };
}

Reader WebSocketReader() {
  return [reader = http::FrameReader(),
          closed = false](std::string_view bytes) mutable -> Result<std::string> {
    if (closed) return "";
    STOCKADE_TRY(const http::FrameReader::Received received, reader.Receive(bytes));
    closed = received.closed;
    return received.data;
  };
}

std::optional<std::string> ReadInPieces(const Reader& reader, std::string_view bytes,
                                        size_t piece) {
  std::string all;
  for (size_t at = 0; at < bytes.size(); at += piece) {
    const Result<std::string> more = reader(bytes.substr(at, piece));
    if (!more.ok()) return std::nullopt;
    all += *more;
  }
  return all;
}

template <typename T>
void TryFileMessage(Result<T> (*decode)(std::string_view), std::string_view bytes) {
  if (const Result<T> message = decode(bytes); message.ok()) {
    Require(Must(decode(Encode(*message))) == *message, "a file message is passed on unchanged");
  }
}

}  // namespace

void Try(std::string_view input) {
  const auto readers = std::to_array<std::function<Reader()>>(
      {[] { return ChannelReader(Channel::Side::kSupervisor); },
       [] { return ChannelReader(Channel::Side::kFarEnd); }, OwnerReader, RunnerReader,
       WebSocketReader});
  if (input.empty()) return;
  const size_t kind = static_cast<uint8_t>(input[0]) % (readers.size() + 3);
  input.remove_prefix(1);

  if (kind < readers.size()) {
    Require(ReadInPieces(readers.at(kind)(), input, input.size()) ==
                ReadInPieces(readers.at(kind)(), input, PieceSizeFor(input)),
            "the messages are the same however the bytes arrive");
  } else if (kind == readers.size()) {
    TryFileMessage(DecodeFileRequest, input);
  } else if (kind == readers.size() + 1) {
    TryFileMessage(DecodeFileReply, input);
  } else {
    meter::Tally tally;
    meter::CountTracePoint(input, tally);
  }
}

}  // namespace stockade
