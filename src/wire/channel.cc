#include "wire/channel.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "wire/bytes.h"

namespace stockade {
namespace {

constexpr std::string_view kGreeting = "stockade channel 1";
constexpr size_t kMessageHeaderSize = 9;  // Kind, id, and the size of the head.

Failure Violation(std::string what) { return {ErrorCode::kProtocol, std::move(what)}; }

std::string Encode(const Message& message) {
  std::string bytes;
  bytes.reserve(kMessageHeaderSize + message.size());
  ByteWriter writer(bytes);
  writer.Put(static_cast<uint8_t>(message.kind));
  writer.Put(message.id);
  writer.PutSized(message.head);
  bytes += message.body;
  return bytes;
}

// `earlier` holds the parts before the last. Either way the body is copied only once.
Result<Message> Decode(std::string earlier, std::string_view last) {
  const bool whole = earlier.empty();
  if (!whole) earlier += last;
  ByteReader reader(whole ? last : earlier);
  Message message;
  message.kind = static_cast<MessageKind>(reader.Get<uint8_t>());
  message.id = reader.Get<uint32_t>();
  message.head = reader.GetSized();
  if (!reader.ok()) return Violation("a message is cut short");
  if (whole) {
    message.body = reader.rest();
  } else {
    earlier.erase(0, earlier.size() - reader.rest().size());
    message.body = std::move(earlier);
  }
  return message;
}

}  // namespace

Channel::Channel(Side side) : side_(side) {
  streams_.try_emplace(kControlStream);
  PutFrame(FrameType::kHello, kControlStream, kGreeting);
}

void Channel::Open(StreamId id) {
  highest_ = id;
  streams_.try_emplace(id);
  PutFrame(FrameType::kOpen, id);
}

void Channel::OpenForBytes(StreamId id) {
  Open(id);
  streams_[id].for_bytes = true;
}

size_t Channel::SendBytes(StreamId id, std::string_view bytes) {
  std::string_view rest = bytes;
  const size_t frames = (bytes.size() / kMaxFrame) + 2;
  output_.reserve(output_.size() + std::min(bytes.size() + (32 * frames), kWindow + 128));
  while (!rest.empty() && HasCredit(id)) {
    size_t& credit = streams_[id].credit;
    const size_t size = std::min({kMessageHeaderSize + rest.size(), credit, kMaxFrame});
    PutFrameHeader(FrameType::kLastPart, id, size);
    output_ += Encode({MessageKind::kBytes});
    output_ += rest.substr(0, size - kMessageHeaderSize);
    rest.remove_prefix(size - kMessageHeaderSize);
    credit -= size;
  }
  return bytes.size() - rest.size();
}

bool Channel::HasCredit(StreamId id) const {
  const auto found = streams_.find(id);
  return found != streams_.end() && !found->second.finished_here &&
         found->second.credit > kMessageHeaderSize;
}

void Channel::Send(StreamId id, const Message& message) {
  const auto found = streams_.find(id);
  if (found == streams_.end() || found->second.finished_here) return;
  Stream& stream = found->second;
  stream.backlog += stream.unsent.emplace_back(Encode(message)).size();
  SendWhatCreditAllows(id, stream);
}

void Channel::Finish(StreamId id) {
  const auto found = streams_.find(id);
  if (found == streams_.end() || found->second.finished_here) return;
  Stream& stream = found->second;
  stream.unsent.clear();
  stream.backlog = 0;
  stream.finished_here = true;
  PutFrame(FrameType::kFinish, id);
  if (stream.finished_there) streams_.erase(found);
}

void Channel::Cancel(StreamId id) {
  if (streams_.erase(id) != 0) PutFrame(FrameType::kCancel, id);
}

void Channel::SetPaused(StreamId id, bool paused) {
  const auto found = streams_.find(id);
  if (found == streams_.end()) return;
  found->second.paused = paused;
  GiveCredit(id, found->second);
}

size_t Channel::Backlog(StreamId id) const {
  const auto found = streams_.find(id);
  return found == streams_.end() ? 0 : found->second.backlog;
}

std::string Channel::TakeOutput() { return std::exchange(output_, {}); }

void Channel::PutFrameHeader(FrameType type, StreamId id, size_t size) {
  ByteWriter writer(output_);
  writer.Put(static_cast<uint32_t>(size));
  writer.Put(static_cast<uint8_t>(type));
  writer.Put(id);
}

void Channel::PutFrame(FrameType type, StreamId id, std::string_view payload) {
  PutFrameHeader(type, id, payload.size());
  output_ += payload;
}

void Channel::SendWhatCreditAllows(StreamId id, Stream& stream) {
  while (!stream.unsent.empty() && stream.credit > 0) {
    const auto rest = std::string_view(stream.unsent.front()).substr(stream.sent_of_first);
    const size_t size = std::min({rest.size(), stream.credit, kMaxFrame});
    const bool last = size == rest.size();
    PutFrame(last ? FrameType::kLastPart : FrameType::kPart, id, rest.substr(0, size));
    stream.credit -= size;
    stream.backlog -= size;
    stream.sent_of_first = last ? 0 : stream.sent_of_first + size;
    if (last) stream.unsent.pop_front();
  }
}

void Channel::GiveCredit(StreamId id, Stream& stream) {
  if (stream.paused || stream.uncredited < kWindow / 2) return;
  std::string payload;
  ByteWriter(payload).Put(static_cast<uint32_t>(std::exchange(stream.uncredited, 0)));
  PutFrame(FrameType::kCredit, id, payload);
}

Result<std::vector<Channel::Event>> Channel::Receive(std::string_view bytes) {
  input_ += bytes;
  std::vector<Event> events;
  std::string_view unread = input_;
  for (;;) {
    ByteReader reader(unread);
    const auto size = reader.Get<uint32_t>();
    if (size > kMaxFrame) {
      return Violation(Concat("a frame of ", size, " bytes is over the limit of ", kMaxFrame));
    }
    const auto type = static_cast<FrameType>(reader.Get<uint8_t>());
    const auto id = reader.Get<StreamId>();
    const std::string_view payload = reader.GetBytes(size);
    if (!reader.ok()) break;
    STOCKADE_CHECK(OnFrame(type, id, payload, events));
    unread = reader.rest();
  }
  input_.erase(0, input_.size() - unread.size());
  return events;
}

Status Channel::OnFrame(FrameType type, StreamId id, std::string_view payload,
                        std::vector<Event>& events) {
  if (!greeted_) {
    greeted_ = type == FrameType::kHello && payload == kGreeting;
    if (!greeted_) return Violation("the two ends of the channel are of different versions");
    return {};
  }
  if (type == FrameType::kOpen) {
    if (side_ == Side::kSupervisor || id <= highest_)
      return Violation("a stream may not be opened");
    highest_ = id;
    streams_.try_emplace(id);
    events.push_back({Event::Type::kOpened, id});
    return {};
  }
  if (id > highest_) return Violation(Concat("stream ", id, " was never opened"));
  const auto found = streams_.find(id);
  if (found == streams_.end()) return {};  // It crossed with our closing of the stream.
  Stream& stream = found->second;

  switch (type) {
    case FrameType::kPart:
      STOCKADE_CHECK(AdmitPart(id, stream, payload.size()));
      stream.partial += payload;
      return {};
    case FrameType::kLastPart: {
      STOCKADE_CHECK(AdmitPart(id, stream, payload.size()));
      STOCKADE_TRY(Message message, Decode(std::exchange(stream.partial, {}), payload));
      events.push_back({Event::Type::kMessage, id, std::move(message)});
      return {};
    }
    case FrameType::kCredit:
      return OnCredit(id, stream, payload);
    case FrameType::kFinish:
      if (stream.finished_there) return Violation("a stream was finished twice");
      stream.finished_there = true;
      if (stream.finished_here) streams_.erase(found);
      events.push_back({Event::Type::kFinished, id});
      return {};
    case FrameType::kCancel:
      streams_.erase(found);
      events.push_back({Event::Type::kCancelled, id});
      return {};
    default:
      return Violation("a frame has an unexpected type");
  }
}

Status Channel::AdmitPart(StreamId id, Stream& stream, size_t size) {
  size_t limit = side_ == Side::kSupervisor ? kMaxMessageFromGuest : kMaxMessageToGuest;
  if (stream.for_bytes) limit = kMaxFrame;
  if (stream.finished_there) return Violation("data came after the end of a stream");
  if (stream.uncredited + size > kWindow) return Violation("data came without credit");
  if (stream.partial.size() + size > kMessageHeaderSize + limit) {
    return Violation(Concat("a message is over the limit of ", limit, " bytes"));
  }
  stream.uncredited += size;
  GiveCredit(id, stream);
  return {};
}

Status Channel::OnCredit(StreamId id, Stream& stream, std::string_view payload) {
  ByteReader reader(payload);
  stream.credit += reader.Get<uint32_t>();
  if (!reader.ok() || stream.credit > kWindow) return Violation("credit came for unsent data");
  SendWhatCreditAllows(id, stream);
  return {};
}

}  // namespace stockade
