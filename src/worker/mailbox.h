// What the thread that reads the channel leaves for the thread that runs a guest.
#ifndef STOCKADE_WORKER_MAILBOX_H_
#define STOCKADE_WORKER_MAILBOX_H_

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <list>
#include <mutex>
#include <optional>

#include "base/clock.h"
#include "wire/message.h"
#include "worker/link.h"

namespace stockade::worker {

class Mailbox {
 public:
  enum class Order : uint8_t { kCarryOn, kInterrupt, kAbort };

  Mailbox(Link& link, StreamId stream) : link_(link), stream_(stream) {}

  // For the reader. An order may overtake the run that it is for.
  void BeginRun(uint32_t run);
  void Post(Message message);
  void PostFileReply(Message message);
  void Give(Order order, uint32_t run);
  void AbortAll();

  // For the guest's thread.
  void PostFirst(Message message);
  Order order();
  // Nothing once `limit` has passed or the run is interrupted.
  std::optional<Message> Next(Duration limit);
  // Nothing once the run is aborted: an interrupted one may still close its files.
  std::optional<Message> AwaitFileReply(uint32_t id);
  // False if the run is interrupted.
  bool Sleep(Duration duration);
  void EndRun();

 private:
  Order OrderLocked() const;
  void Count(size_t added, size_t removed);

  Link& link_;
  StreamId stream_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Message> messages_;
  size_t bytes_ = 0;
  std::optional<Message> file_reply_;
  bool open_ = false;
  uint32_t run_ = 0;
  // Run numbers only grow, so each is the latest run that has had that order.
  uint32_t interrupted_ = 0;
  uint32_t aborted_ = 0;
};

}  // namespace stockade::worker

#endif  // STOCKADE_WORKER_MAILBOX_H_
