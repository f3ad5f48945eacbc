// Tells the processes that a run started from those that were there before, and from theirs.
#ifndef STOCKADE_AGENT_OFFSPRING_H_
#define STOCKADE_AGENT_OFFSPRING_H_

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"

namespace stockade::agent {

struct ProcessInfo {
  pid_t parent = 0;
  pid_t session = 0;
  bool ended = false;
  Duration cpu{};      // With that of the children which it has reaped.
  bool dying = false;  // A fatal signal has reached it.
  int64_t threads = 0;
  int64_t resident = 0;  // In bytes.
  int64_t reaped_faults = 0;
};
using ProcessTable = std::map<pid_t, ProcessInfo>;

ProcessInfo ReadProcess(pid_t pid);
// All but the agent.
ProcessTable ReadProcesses();
int64_t PeakMemoryOf(pid_t pid);
// The calls to read and to write of a process, and of the children that it has reaped.
struct Transfers {
  int64_t reads = 0;
  int64_t writes = 0;
};
Transfers ReadTransfers(pid_t pid);
// The number that the newest process or thread was given.
int64_t LastProcessNumber();
// The number that follows `label` near the start of one of the kernel's files, or 0.
int64_t NumberAfter(std::string_view label, const std::string& path);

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
