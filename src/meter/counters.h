// The kernel's counters of the system calls of all that an agent starts. They take root.
#ifndef STOCKADE_METER_COUNTERS_H_
#define STOCKADE_METER_COUNTERS_H_

#include <sys/types.h>

#include <vector>

#include "base/fd.h"
#include "base/figures.h"
#include "base/result.h"

namespace stockade::meter {

class Counters {
 public:
  // The agent must be past its exec, and have no child yet. Its own calls are not counted.
  static Result<Counters> Attach(pid_t agent);
  // Waits for them. None, if the socket closes first.
  static Counters Receive(int socket);

  bool empty() const { return events_.empty(); }
  bool Send(int socket) const;
  Figures Read() const;

  // For a process with one thread, before it exits. Closing the host's last counter takes a tenth
  // of a second, and holds up the next sandbox, so this leaves them to a child for a second.
  void Linger() const;

 private:
  // One for each of CallRules, that of new processes, and one that counts nothing.
  std::vector<Fd> events_;
};

}  // namespace stockade::meter

#endif  // STOCKADE_METER_COUNTERS_H_
