// The supervisor's hold on the program that raises one wall, which it trusts, unlike the agent
// inside: stockade-jail, or another that takes a spec and reports as that does.
#ifndef STOCKADE_TIERS_LINUX_JAIL_HANDLE_H_
#define STOCKADE_TIERS_LINUX_JAIL_HANDLE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "base/fd.h"
#include "base/result.h"
#include "jail/cgroup.h"
#include "jail/processes.h"
#include "jail/spec.h"
#include "meter/counters.h"
#include "meter/tally.h"
#include "sandbox/far_end.h"
#include "sandbox/launcher.h"

namespace stockade {

class JailHandle {
 public:
  static Result<JailHandle> Start(EventLoop& loop, const std::string& program,
                                  const jail::Spec& spec);

  FarEnd& agent() { return *agent_; }

  // The jail has said these by the time that the agent is ready, or lost.
  const std::vector<std::string>& Controls();
  const std::optional<Failure>& StartFailure();

  // Whether the host counts the guest's system calls. It is known once the agent is ready.
  bool CountsCalls();
  HostUsage Measure();

  // Has the jail end the sandbox and clear up, and does not wait for that.
  void Dismiss();
  // Whether nothing is left of a dismissed jail. If it was killed, this clears up in its place.
  bool Cleared();

 private:
  void TakeReports();

  std::shared_ptr<FarEnd> agent_;
  Fd reports_;
  jail::CgroupPaths cgroup_;
  bool has_cgroups_ = false;
  uint64_t max_tasks_ = 0;
  std::optional<jail::Processes> processes_;  // Only where no cgroup counts refused forks.

  std::vector<std::string> controls_;
  std::optional<Failure> failure_;
  jail::CgroupCounts counts_;
  meter::Counters counters_;
  std::shared_ptr<const meter::Tally> tally_;
  HostUsage reported_;  // What the keeper has done or seen itself.
};

}  // namespace stockade

#endif  // STOCKADE_TIERS_LINUX_JAIL_HANDLE_H_
