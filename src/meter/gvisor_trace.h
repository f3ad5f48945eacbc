// gVisor's trace points: it tells a socket of each system call as that ends. What it says is as
// untrusted as gVisor itself.
#ifndef STOCKADE_METER_GVISOR_TRACE_H_
#define STOCKADE_METER_GVISOR_TRACE_H_

#include <string>
#include <string_view>

#include "base/fd.h"
#include "base/result.h"
#include "meter/tally.h"

namespace stockade::meter {

// The file for runsc's --pod-init-config.
std::string TraceConfiguration();

// In the network namespace that runsc is about to start in.
Result<Fd> ListenForTrace();

// Returns when gVisor closes its end.
void FollowTrace(Fd listener, Tally& tally);

// One message. Whatever is malformed counts as nothing.
void CountTracePoint(std::string_view message, Tally& tally);

}  // namespace stockade::meter

#endif  // STOCKADE_METER_GVISOR_TRACE_H_
