// The owner's environment, and what its package clients have said. Nothing here waits for one of
// them: a parse that lacks an answer fails, and is tried again once the answer has come.
#ifndef STOCKADE_SERVE_OWNER_SURROUNDINGS_H_
#define STOCKADE_SERVE_OWNER_SURROUNDINGS_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "base/json.h"
#include "base/waiting.h"
#include "gate/host_surroundings.h"

namespace stockade {

class OwnerSurroundings final : public HostSurroundings {
 public:
  explicit OwnerSurroundings(EventLoop& loop) : loop_(loop), tasks_(loop) {}

  // Takes an object of names and values, and forgets all answers.
  void Replace(const Json& variables);
  Result<std::string> Ask(const std::vector<std::string>& command) const override;

  // Await it after each parse that fails. If that lacked an answer, this gets it and gives true:
  // parse again, at once. Otherwise it forgets all answers, so that a client which is mended is
  // asked again.
  Task<bool> LearnWhatLacked();

 private:
  using Command = std::vector<std::string>;

  Task<Status> Learn(Command command);

  EventLoop& loop_;
  int64_t generation_ = 0;  // Of the variables.
  std::map<Command, Result<std::string>> answers_;
  mutable std::optional<Command> lacking_;
  std::map<Command, std::vector<std::function<void()>>> retries_;
  TaskSet tasks_;
};

}  // namespace stockade

#endif  // STOCKADE_SERVE_OWNER_SURROUNDINGS_H_
