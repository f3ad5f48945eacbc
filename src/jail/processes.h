// A sandbox's processes, as the keeper sees them from outside.
#ifndef STOCKADE_JAIL_PROCESSES_H_
#define STOCKADE_JAIL_PROCESSES_H_

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/fd.h"

namespace stockade::jail {

class Processes {
 public:
  struct Process {
    std::string name;  // Of its folder in /proc.
    bool is_agent = false;
    uint64_t tasks = 0;
    uint64_t memory = 0;  // What it shares with others is counted in full.
  };

  // `proc` is the sandbox's own. Without one, the host's is searched.
  Processes(Fd proc, pid_t agent);

  std::vector<Process> List() const;
  uint64_t CountTasks() const;
  // Slower, but divides what is shared among those that share it.
  uint64_t ShareOf(const Process& process) const;
  void Kill(const Process& process) const;

 private:
  bool IsInside(int folder, const std::string& name) const;

  Fd proc_;
  std::string agent_ = "1";
  bool searches_host_ = false;
};

}  // namespace stockade::jail

#endif  // STOCKADE_JAIL_PROCESSES_H_
