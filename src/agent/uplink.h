// The agent's end of the channel, which serves one sandbox.
#ifndef STOCKADE_AGENT_UPLINK_H_
#define STOCKADE_AGENT_UPLINK_H_

#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "agent/conduit.h"
#include "base/event_loop.h"
#include "base/result.h"
#include "wire/byte_stream.h"
#include "wire/channel.h"

namespace stockade::agent {

class Uplink {
 public:
  using Connected = std::function<void(uint32_t connect, std::unique_ptr<ByteStream>)>;

  // The loop is stopped when the sandbox is closed, or `on_message` fails. `output` is valid
  // only if the channel is two pipes, and `socket` is then the other.
  Uplink(EventLoop& loop, Fd socket, Fd output, std::function<Status(Message)> on_message);

  const Status& status() const { return status_; }

  void OnConnected(Connected listener) { on_connected_ = std::move(listener); }

  // The message's kind decides its stream.
  void Send(const Message& message);
  // Pauses `source` while the supervisor is behind with the messages of runs.
  void Throttle(Conduit& source);
  // Makes the supervisor hold back its messages about runs, or lets them come again.
  void SetPaused(bool paused);

 private:
  Status OnData(std::string_view bytes);
  Status OnEvent(Channel::Event event);
  void FlushSoon();
  bool congested() const { return channel_.Backlog(stream_) > Channel::kWindow; }

  EventLoop& loop_;
  std::function<Status(Message)> on_message_;
  Channel channel_{Channel::Side::kFarEnd};
  ByteStreams byte_streams_{loop_, channel_, [this] { FlushSoon(); }};
  Connected on_connected_;
  Conduit socket_;
  std::optional<Conduit> output_;
  StreamId stream_ = kControlStream;
  bool flushing_ = false;
  std::vector<std::function<void()>> throttled_;
  Status status_;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_UPLINK_H_
