// The worker's end of the channel, for any thread.
#ifndef STOCKADE_WORKER_LINK_H_
#define STOCKADE_WORKER_LINK_H_

#include <condition_variable>
#include <mutex>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "wire/channel.h"

namespace stockade::worker {

class Link {
 public:
  explicit Link(int socket) : socket_(socket), buffer_(Channel::kWindow) {}

  // For one thread. Blocks; fails with kClosed when the supervisor has gone.
  Result<std::vector<Channel::Event>> Read();

  // Never waits for credit: a sender that may flood calls AwaitRoom first.
  void Send(StreamId stream, const Message& message);
  bool AwaitRoom(StreamId stream, Duration limit);
  void SetPaused(StreamId stream, bool paused);
  void Finish(StreamId stream);

 private:
  void Flush();

  int socket_;
  std::vector<char> buffer_;
  std::mutex mutex_;
  std::condition_variable credited_;
  Channel channel_{Channel::Side::kFarEnd};
};

}  // namespace stockade::worker

#endif  // STOCKADE_WORKER_LINK_H_
