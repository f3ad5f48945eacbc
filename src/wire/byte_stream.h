// A guest's connections inside the channel, as either end sees them.
#ifndef STOCKADE_WIRE_BYTE_STREAM_H_
#define STOCKADE_WIRE_BYTE_STREAM_H_

#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/event_loop.h"
#include "base/result.h"
#include "base/task.h"
#include "base/waiting.h"
#include "wire/channel.h"

namespace stockade {

class ByteStreams;

// One task may read while another writes. Failures are kNetwork. Destroying it cancels its stream,
// which the other end takes for a reset unless Finish came first.
class ByteStream {
 public:
  ByteStream(ByteStreams& all, StreamId id);
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  ~ByteStream();

  // Empty at the end. What came before a reset is still given.
  Task<Result<std::string>> Read();
  // Buffers nothing: it waits for the other end's credit.
  Task<Status> Write(std::string_view bytes);
  void Finish();
  // Ends once the other end has cancelled the stream.
  Task<Status> UntilCancelled();

 private:
  friend class ByteStreams;

  Status OnEvent(Channel::Event event);
  void SetPaused(bool paused);

  ByteStreams& all_;
  StreamId id_;
  std::deque<std::string> unread_;
  size_t unread_size_ = 0;
  bool paused_ = false;
  bool finished_there_ = false;
  bool cancelled_ = false;
  Signal readable_;
  Signal writable_;
};

// It must outlive its streams.
class ByteStreams {
 public:
  // `flush` sees to it that the channel's output is written.
  ByteStreams(EventLoop& loop, Channel& channel, std::function<void()> flush)
      : loop_(loop), channel_(channel), flush_(std::move(flush)) {}

  // An event for a stream that has gone is dropped. A failure is a violation of the protocol.
  Status OnEvent(Channel::Event event);
  // After the channel has received anything, which may have been credit.
  void WakeWriters();

 private:
  friend class ByteStream;

  EventLoop& loop_;
  Channel& channel_;
  std::function<void()> flush_;
  std::map<StreamId, ByteStream*> open_;
};

}  // namespace stockade

#endif  // STOCKADE_WIRE_BYTE_STREAM_H_
