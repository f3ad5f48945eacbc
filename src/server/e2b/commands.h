// A sandbox's commands and terminals. Each outlives the request that started it.
#ifndef STOCKADE_SERVER_E2B_COMMANDS_H_
#define STOCKADE_SERVER_E2B_COMMANDS_H_

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "http/feed.h"
#include "serve/guest_process.h"

namespace stockade::server::e2b {

class Commands {
 public:
  struct Command {
    int64_t pid = 0;
    Json config;  // As the client gave it.
    bool has_terminal = false;
    std::shared_ptr<GuestProcess> process;
    std::vector<std::weak_ptr<http::Feed>> watchers;
  };

  Commands(EventLoop& loop, Sandbox& sandbox) : loop_(loop), sandbox_(sandbox), pumps_(loop) {}

  // Takes a StartRequest, and gives the command's events. It is killed after `limit`.
  Task<Result<std::shared_ptr<http::Feed>>> Start(Json request, std::optional<Duration> limit);
  // Takes a ProcessSelector, and gives the events from now on, or the end of one that ended lately.
  Result<std::shared_ptr<http::Feed>> Connect(const Json& selector);
  // Takes a ProcessSelector. Only those that still run are found.
  Result<std::shared_ptr<Command>> Find(const Json& selector) const;
  Json List() const;
  void SignalAll(int number);

 private:
  struct Ended {
    int64_t pid = 0;
    std::string event;
  };

  std::shared_ptr<http::Feed> Watch(Command& command);
  Task<Status> Pump(std::shared_ptr<Command> command, std::optional<Duration> limit);
  Task<Status> Relay(Command& command);

  EventLoop& loop_;
  Sandbox& sandbox_;
  std::map<int64_t, std::shared_ptr<Command>> running_;  // By the number in the log.
  std::deque<Ended> ended_;                              // The latest last.
  TaskSet pumps_;
};

}  // namespace stockade::server::e2b

#endif  // STOCKADE_SERVER_E2B_COMMANDS_H_
