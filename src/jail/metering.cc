#include "jail/metering.h"

#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <thread>
#include <utility>

#include "base/text.h"
#include "jail/kernel_files.h"
#include "jail/report.h"
#include "meter/gvisor_trace.h"

namespace stockade::jail {

Result<meter::Counters> Settle(const Spec& spec, Result<meter::Counters> attached) {
  if (attached.ok()) return attached;
  if (spec.counting != Counting::kRequired) return meter::Counters();
  return Failure{
      ErrorCode::kTierUnavailable,
      Concat("monitor.max_syscall_rate and monitor.baseline need every system call counted, and "
             "here this tier cannot do that (",
             attached.failure().message,
             "). Run as the host's root, use the wasm or gvisor tier, or leave those keys out")};
}

Result<meter::Counters> AttachWhenUp(const Spec& spec, pid_t agent, const Fd& socket) {
  char word = 0;
  // If it has ended instead, it has said why.
  if (spec.counting == Counting::kOff || TEMP_FAILURE_RETRY(read(socket.get(), &word, 1)) != 1) {
    return meter::Counters();
  }
  return Settle(spec, meter::Counters::Attach(agent));
}

Status ReportCounters(const meter::Counters& counters) {
  if (counters.empty()) return {};
  STOCKADE_TRY(const auto sockets, MakeSocketPair());
  if (!counters.Send(sockets.first.get()) ||
      !SendReport(kReportDescriptor, Report::Kind::kCounters, {}, sockets.second.get())) {
    return Cannot("hand over the counters");
  }
  return {};
}

Status StartTally(Fd listener) {
  const Fd file = meter::Tally::MakeFile();
  const std::shared_ptr<meter::Tally> tally = meter::Tally::Map(file);
  if (!tally || !SendReport(kReportDescriptor, Report::Kind::kTally, {}, file.get())) {
    return Cannot("share the counts of system calls");
  }
  try {
    std::thread([tally, listener = std::move(listener)]() mutable {
      meter::FollowTrace(std::move(listener), *tally);
    }).detach();
  } catch (const std::system_error& error) {
    return Failure{ErrorCode::kTierUnavailable, Concat("cannot start a thread: ", error.what())};
  }
  return {};
}

}  // namespace stockade::jail
