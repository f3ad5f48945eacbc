// Carries one run's tool calls from the guest through the gate to the owner, and back.
#ifndef STOCKADE_SANDBOX_TOOL_CALLS_H_
#define STOCKADE_SANDBOX_TOOL_CALLS_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "base/result.h"
#include "gate/gate.h"
#include "sandbox/deadline.h"
#include "sandbox/launcher.h"
#include "sandbox/owner.h"
#include "sandbox/run_report.h"

namespace stockade {

// Every failure here is kAudit, and must stop the run.
class ToolCalls {
 public:
  // Guests queue their calls well below the first of these. They bound what a guest can make the
  // supervisor and the owner hold.
  static constexpr size_t kMaxOpenCalls = 1024;
  static constexpr size_t kMaxOpenBytes = size_t{256} << 20U;
  static constexpr size_t kMaxUnreadBytes = size_t{256} << 20U;
  static constexpr size_t kMaxListedBytes = size_t{64} << 20U;

  struct Links {
    EventLoop& loop;
    Gate& gate;
    const Owner& owner;
    Cell& cell;
    Deadline& deadline;
    RunReport& report;
    int64_t run;
    int64_t run_tag;
    Duration approval_limit;
    std::function<void(Failure)> on_failure;
  };

  explicit ToolCalls(Links links);

  Status Begin(const Message& message);
  Status Decide(int64_t call, Verdict verdict);
  bool Awaits(int64_t call) const { return running_.contains(call); }
  bool AwaitsApproval(int64_t call) const { return waiting_.contains(call); }
  bool AwaitsAny() const { return !running_.empty() || !waiting_.empty(); }
  Status Return(int64_t call, bool ok, std::string result);

  // From now on nothing that waits for approval can run.
  Status AbandonApprovals();
  // Logs the calls that have not answered as unknown, and gives their ids.
  Result<std::vector<CallId>> AbandonRunning();

 private:
  struct Call {
    uint32_t guest_id = 0;
    size_t size = 0;
    std::optional<size_t> listed_at;  // In the report's tool_calls.
  };
  struct Waiting {
    Call call;
    PendingCall pending;
    std::unique_ptr<Timer> expiry;
  };
  struct Running {
    Call call;
    CallId id;
  };

  Result<Decision> Admit(const Message& message);
  void Act(const Call& call, Decision decision);
  void AskApproval(const Call& call, PendingCall pending);
  void SetClock();
  std::optional<size_t> List(std::string_view tool, std::string_view arguments);
  void End(const Call& call, std::string_view outcome);
  void Reply(const Call& call, std::string_view outcome, std::string body);

  Links links_;
  std::map<int64_t, Waiting> waiting_;
  std::map<int64_t, Running> running_;
  size_t open_bytes_ = 0;
  size_t listed_bytes_ = 0;
  bool approval_lapsed_ = false;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_TOOL_CALLS_H_
