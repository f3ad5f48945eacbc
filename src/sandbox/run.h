// One piece of code, from its start in a cell to its report.
#ifndef STOCKADE_SANDBOX_RUN_H_
#define STOCKADE_SANDBOX_RUN_H_

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/event_loop.h"
#include "base/result.h"
#include "gate/gate.h"
#include "gate/recorder.h"
#include "gate/redactor.h"
#include "sandbox/deadline.h"
#include "sandbox/launcher.h"
#include "sandbox/output_capture.h"
#include "sandbox/owner.h"
#include "sandbox/run_report.h"
#include "sandbox/tool_calls.h"
#include "sandbox/watcher.h"

namespace stockade {

class Run {
 public:
  struct Links {
    EventLoop& loop;
    const Limits& limits;
    Gate& gate;
    Recorder& recorder;
    const Owner& owner;
    Cell& cell;
    Watcher& watcher;
  };

  // Why a run was ended from outside. The first cause wins.
  struct Cause {
    RunStatus status;
    std::string rule;
    std::string message;
  };

  Run(Links links, uint32_t number, RunRequest request);

  // Logs the code, and only then sends it.
  Status Start();
  // Gives true for the run's last message. Only the far end itself can cause a failure, a violation
  // of the protocol: nothing that guest code sends does.
  Result<bool> OnMessage(Message message);

  void Stop(Cause cause);
  // If the gate or the log has failed, stops the run, which then ends in that failure.
  void Require(const Status& status);

  // Logs the end. Calls that have not answered are added to `unanswered`.
  Result<RunReport> Finish(std::map<int64_t, CallId>& unanswered);

  uint32_t number() const { return number_; }
  bool stopping() const { return cause_.has_value(); }
  RunRequest& request() { return request_; }
  RunReport& report() { return report_; }
  ToolCalls& calls() { return calls_; }

 private:
  void TimeOut();
  void OnOutput(OutputStream stream, std::string_view bytes);
  void Capture(OutputStream stream, std::string_view bytes);
  void OnChanged(const Message& message);
  void ApplyHostUsage(const HostUsage& now);
  void ApplyLimits(const HostUsage& now);

  Links links_;
  uint32_t number_;
  RunRequest request_;
  Duration timeout_;
  Instant started_ = std::chrono::steady_clock::now();
  HostUsage usage_before_;
  RunReport report_;
  std::array<Redactor, 2> redactors_;  // By OutputStream.
  OutputCapture output_;
  Deadline deadline_;
  Timer escalation_;
  ToolCalls calls_;
  std::optional<Message> done_;
  std::optional<Cause> cause_;
  std::optional<Failure> failure_;
};

// The details of the `file` record for a kChanged message. `run` is null during a move.
Json ChangeRecord(const Json& run, const Message& changed);

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_RUN_H_
