// Decides when a run may start. Time limits are in wall time, so runs that crowded the CPUs would
// fail through no fault of their own: they wait here instead, off the clock.
#ifndef STOCKADE_SERVER_ADMISSION_H_
#define STOCKADE_SERVER_ADMISSION_H_

#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>

#include "base/lifetime.h"
#include "base/waiting.h"
#include "sandbox/owner.h"
#include "server/tenant.h"

namespace stockade::server {

// It must outlive its tickets.
class Admission {
 public:
  struct Settings {
    size_t at_once = 1;                 // How many runs may always compute.
    std::function<bool()> cpu_is_idle;  // While this holds, more start, one at a time.
  };

  Admission(EventLoop& loop, Settings settings);

  // As Owner::queue. `rests` says whether the run now waits for a tool or a person.
  std::unique_ptr<Ticket> Enter(Tenant& tenant, std::function<bool()> rests,
                                std::function<void()> on_outcome);
  Task<Result<std::unique_ptr<Ticket>>> Await(Tenant& tenant, std::function<bool()> rests);

  // From now on it refuses all that are not yet in the queue.
  void Stop() { stopping_ = true; }
  Status CheckOpen() const;

  size_t Running(const Tenant& tenant) const;
  size_t Waiting(const Tenant& tenant) const;
  bool idle() const { return lines_.empty(); }

 private:
  class Place;
  struct Line {
    std::list<Place*> waiting;
    std::list<Place*> running;
  };

  void Pump();
  Line* NextLine();
  bool HasRoomFor(const Line& line);
  void RefuseLate();
  void Leave(Place& place);

  EventLoop& loop_;
  Settings settings_;
  std::map<const Tenant*, Line> lines_;  // None is empty.
  Instant last_extra_;
  Timer tick_;
  bool ticking_ = false;
  bool pump_is_posted_ = false;
  bool stopping_ = false;
  Lifetime lifetime_;
};

// Whether the kernel has no more tasks ready to run, ourselves included, than `cpus`.
bool HasIdleCpu(size_t cpus);

}  // namespace stockade::server

#endif  // STOCKADE_SERVER_ADMISSION_H_
