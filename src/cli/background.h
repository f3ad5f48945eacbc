// Does work that may block, such as writing to a full pipe, off the event loop. Were the loop
// itself to wait, no deadline would be enforced meanwhile.
#ifndef STOCKADE_CLI_BACKGROUND_H_
#define STOCKADE_CLI_BACKGROUND_H_

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "base/event_loop.h"

namespace stockade {

class Background {
 public:
  explicit Background(EventLoop& loop);
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  // Abandons the work in hand rather than wait for it, so `work` must own all that it uses.
  ~Background();

  // Calls `work` on another thread, and then `done` with its result on the loop. Only when idle.
  template <typename Work, typename Done>
  void Start(Work work, Done done) {
    const auto result = std::make_shared<std::optional<decltype(work())>>();
    Begin([result, work = std::move(work)] { result->emplace(work()); },
          [result, done = std::move(done)] { done(std::move(**result)); });
  }
  bool idle() const { return idle_; }

 private:
  struct Shared;
  void Begin(std::function<void()> work, std::function<void()> done);
  void AwaitBell(std::function<void()> done);

  std::shared_ptr<Shared> shared_;
  Watch watch_;
  bool has_thread_ = false;
  bool idle_ = true;
};

}  // namespace stockade

#endif  // STOCKADE_CLI_BACKGROUND_H_
