// What /proc says about the guest's processes.
#ifndef STOCKADE_AGENT_PROCESS_TABLE_H_
#define STOCKADE_AGENT_PROCESS_TABLE_H_

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "base/clock.h"

namespace stockade::agent {

inline constexpr pid_t kAgent = 1;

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
std::set<pid_t> ListProcesses();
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

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_PROCESS_TABLE_H_
