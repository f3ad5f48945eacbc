#ifndef STOCKADE_HTTP_FEED_H_
#define STOCKADE_HTTP_FEED_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/waiting.h"
#include "http/exchange.h"

namespace stockade::http {

// Bytes on their way to a client. Those who push must bound the backlog.
class Feed {
 public:
  // `heartbeat` is sent after 20 seconds of silence, so that proxies keep the connection.
  explicit Feed(EventLoop& loop, std::string heartbeat = {})
      : loop_(loop), heartbeat_(std::move(heartbeat)), changed_(loop), producer_(loop) {}

  void Push(std::string_view bytes);
  // What has been pushed still goes out. Only the first end counts.
  void End(Status status = {});
  // Runs the task, and ends as it does. Destroying the feed cancels it.
  void Produce(Task<Status> task);
  size_t backlog() const { return unsent_.size(); }

  // Waits for the first bytes or the end. Fails if a failure comes before any bytes.
  Task<Status> Begun();
  // For Reply::more.
  Task<Result<std::string>> Next();

 private:
  Task<Status> EndWith(Task<Status> task);

  EventLoop& loop_;
  std::string heartbeat_;
  std::string unsent_;
  std::optional<Status> end_;
  Signal changed_;
  TaskSet producer_;
};

Reply Streamed(std::shared_ptr<Feed> feed, std::string type);

}  // namespace stockade::http

#endif  // STOCKADE_HTTP_FEED_H_
