// The keepers' part in counting a guest's system calls. docs/monitor.md has the whole.
#ifndef STOCKADE_JAIL_METERING_H_
#define STOCKADE_JAIL_METERING_H_

#include <sys/types.h>

#include "base/fd.h"
#include "base/result.h"
#include "jail/spec.h"
#include "meter/counters.h"

namespace stockade::jail {

// Gives none if `attached` has failed and the spec can do without.
Result<meter::Counters> Settle(const Spec& spec, Result<meter::Counters> attached);

// Waits until the agent speaks on the other end of `socket`, its kCountersDescriptor. The agent in
// turn waits until that is closed.
Result<meter::Counters> AttachWhenUp(const Spec& spec, pid_t agent, const Fd& socket);

Status ReportCounters(const meter::Counters& counters);

// Counts gVisor's trace points for the supervisor, on a thread that lasts as long as they come.
Status StartTally(Fd listener);

}  // namespace stockade::jail

#endif  // STOCKADE_JAIL_METERING_H_
