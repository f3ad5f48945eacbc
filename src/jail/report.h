// What the jail's processes tell the supervisor and each other, over packet sockets. No guest ever
// holds one. The supervisor's is also the lifeline: when it closes, the sandbox ends.
#ifndef STOCKADE_JAIL_REPORT_H_
#define STOCKADE_JAIL_REPORT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/fd.h"
#include "base/result.h"

namespace stockade::jail {

struct Report {
  enum class Kind : uint8_t {
    kEnd,  // The other side is gone.
    // To the supervisor.
    kControl,      // The text names a control that is now in force.
    kUnavailable,  // The text says why this host cannot make the sandbox.
    kUnfit,        // The text says what is wrong with the policy.
    kMemoryKill,   // Each of these two comes before the signal.
    kDiskKill,
    kTasksFull,
    kCounts,    // The cgroups' last counts, before they are removed.
    kCounters,  // With a socket on which meter::Counters wait.
    kTally,     // With the file of a meter::Tally.
    // Between the keeper and process 1.
    kProceed,
    kScratch,  // With the scratch tmpfs.
    // With the sandbox's /proc, if it has one. Where no cgroup counts tasks the keeper passes it
    // on to the supervisor, with the host's number for process 1 as the text.
    kProc,
    kTrace,  // With the socket that gVisor will send its trace points to.
  };

  Kind kind = Kind::kEnd;
  std::string text;
  Fd descriptor;
};

Result<std::pair<Fd, Fd>> MakeReportSockets();

// Never blocks. False if the report was not taken.
bool SendReport(int socket, Report::Kind kind, std::string_view text = {}, int descriptor = -1);
void SendFailure(const Failure& failure);

Report AwaitReport(int socket);
// Null if none is waiting.
std::optional<Report> TakeReport(int socket);

}  // namespace stockade::jail

#endif  // STOCKADE_JAIL_REPORT_H_
