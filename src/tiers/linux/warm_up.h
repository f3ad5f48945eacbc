// Has an agent start an interpreter before any code needs it. Nothing is granted meanwhile.
#ifndef STOCKADE_TIERS_LINUX_WARM_UP_H_
#define STOCKADE_TIERS_LINUX_WARM_UP_H_

#include <functional>
#include <optional>
#include <string>

#include "base/event_loop.h"
#include "sandbox/launcher.h"
#include "sandbox/run_report.h"

namespace stockade {

class WarmUp {
 public:
  struct Outcome {
    std::optional<RunError> error;
    bool crashed = false;
    bool timed_out = false;   // The agent is then of no more use.
    std::string no_snapshot;  // Why a zygote could send none.
  };
  // Gets each piece of a zygote's snapshot. A failure kills the zygote.
  using OnSnapshot = std::function<Status(std::string_view)>;

  // `done` may destroy this object.
  WarmUp(EventLoop& loop, Cell& agent, const Limits& limits, Language language,
         OnSnapshot on_snapshot, std::function<void(Outcome)> done);

  Status OnMessage(Message message);

 private:
  Cell& agent_;
  const Limits& limits_;
  OnSnapshot on_snapshot_;
  std::function<void(Outcome)> done_;
  std::optional<Message> answer_;
  Timer timer_;
};

}  // namespace stockade

#endif  // STOCKADE_TIERS_LINUX_WARM_UP_H_
