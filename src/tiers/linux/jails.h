// Starts a supervisor's jails, and sees them off. Ending one takes the kernel milliseconds, for
// which no caller should wait.
#ifndef STOCKADE_TIERS_LINUX_JAILS_H_
#define STOCKADE_TIERS_LINUX_JAILS_H_

#include <cstdint>
#include <list>
#include <string>

#include "base/event_loop.h"
#include "base/result.h"
#include "jail/spec.h"
#include "tiers/linux/jail_handle.h"
#include "tiers/linux/own_cgroups.h"

namespace stockade {

class Jails {
 public:
  Jails(EventLoop& loop, std::string program, OwnCgroups cgroups);
  ~Jails();

  const OwnCgroups& cgroups() const { return cgroups_; }

  // This fills in the spec's cgroups.
  Result<JailHandle> Start(jail::Spec spec);
  void Dismiss(JailHandle jail);

 private:
  void ScheduleClearing();

  EventLoop& loop_;
  std::string program_;
  OwnCgroups cgroups_;
  uint64_t last_number_;
  std::list<JailHandle> dismissed_;
  Timer clearing_;
};

}  // namespace stockade

#endif  // STOCKADE_TIERS_LINUX_JAILS_H_
