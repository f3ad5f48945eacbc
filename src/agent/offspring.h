// Tells the processes that a run started from those that were there before, and from theirs.
#ifndef STOCKADE_AGENT_OFFSPRING_H_
#define STOCKADE_AGENT_OFFSPRING_H_

#include <sys/types.h>

#include <optional>
#include <set>
#include <vector>

#include "agent/process_table.h"
#include "base/clock.h"

namespace stockade::agent {

// runc's threads use up a few process numbers, and more on a busy host. A snapshot can be restored
// only under a higher number than its zygote had, so this skips all that a runtime might have used.
void SkipRuntimesNumbers();

struct Offspring {
  // Notes which processes there are now.
  static Offspring FromNow();

  // The live processes that are new and descend from the leader, and new orphans whose session is
  // neither an earlier process's nor that of one of the agent's `others`.
  std::vector<pid_t> Among(const ProcessTable& table, const std::set<pid_t>& others) const;

  // None of these touches the leader.
  void Signal(int signal, const std::set<pid_t>& others) const;
  Duration Cpu(const std::set<pid_t>& others) const;

  std::set<pid_t> earlier;
  // Where the host allows no /proc, processes up to this number count as earlier.
  std::optional<pid_t> last_earlier;
  pid_t leader = 0;  // The runner or the held process, which leads a session.
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_OFFSPRING_H_
