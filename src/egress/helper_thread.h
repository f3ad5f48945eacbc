// One thread with a very large stack, for computing that would stall the event loop.
#ifndef STOCKADE_EGRESS_HELPER_THREAD_H_
#define STOCKADE_EGRESS_HELPER_THREAD_H_

#include <functional>
#include <memory>

#include "base/event_loop.h"
#include "base/result.h"
#include "base/task.h"

namespace stockade {

// It starts with its first work and then stays, because libpg_query uses up one of the process's
// few thread keys for each thread that calls it.
class HelperThread {
 public:
  // It must end soon, and own all that it uses: once begun, it outlives a cancelled task.
  using Work = std::function<void()>;

  explicit HelperThread(EventLoop& loop);
  ~HelperThread();

  // Askers take turns, however much one of them has asked for.
  Task<Status> Run(const void* asker, Work work);

 private:
  struct State;

  EventLoop& loop_;
  std::unique_ptr<State> state_;
};

}  // namespace stockade

#endif  // STOCKADE_EGRESS_HELPER_THREAD_H_
