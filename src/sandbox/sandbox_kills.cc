// How the monitor and an operator see a sandbox, and stop it.

#include <utility>

#include "base/text.h"
#include "gate/network_gate.h"
#include "sandbox/move.h"
#include "sandbox/run.h"
#include "sandbox/sandbox.h"

namespace stockade {

Json Sandbox::Describe() {
  const std::string& path = profile_->policy.path;
  std::string_view state = run_ ? "running" : "idle";
  if (move_) state = move_->is_fork() ? "running" : "moving";
  if (!opened_ || (seat_ && !seat_->ready())) state = "starting";
  if (killed_) state = "killed";
  Json code;
  if (run_) {  // Cut generously first, so that no secret is cut in two before it is hidden.
    const std::string start = run_->request().code.substr(0, size_t{64} << 10U);
    code = Abbreviate(gate_.network().NewRedactor().Redact(start), 200);
  }
  return Json::Object{{"id", id()},
                      {"tier", NameOf(tier())},
                      {"state", state},
                      {"policy", path.empty() ? Json() : path},
                      {"runs", runs_},
                      {"language", run_ ? Json(NameOf(run_->request().language)) : Json()},
                      {"code", std::move(code)},
                      {"figures", watcher_.Measure().figures.ToJson()}};
}

void Sandbox::Kill() {
  if (closed_ || killed_) return;
  killed_ = {ErrorCode::kClosed, "the sandbox was killed by an operator"};
  StopAndRecord("operator", killed_->message);
  state_lost_ = true;
  DropSeat(*killed_);
  Advance();
}

// Between runs there is no result to tell, and it is stopped whether or not the log can be written.
void Sandbox::StopAndRecord(std::string_view rule, const std::string& message) {
  if (run_ && !run_->stopping())
    return run_->Stop({RunStatus::kKilled, std::string(rule), message});
  (void)recorder_.Record(
      "kill",
      Json::Object{{"run", run_ ? Json(runs_) : Json()}, {"rule", rule}, {"message", message}});
}

// Stopping a run spares the variables, and the processes of earlier runs. If that does not help,
// all processes go, and only the files stay. The last step needs no help from the far end.
void Sandbox::OnRunaway(const Anomaly& anomaly, int strikes) {
  const char* whose = tier() == Tier::kWasm ? "" : ". Background processes count too";
  StopAndRecord(anomaly.rule, "the monitor stopped it: " + anomaly.Message() + whose);
  if (tier() == Tier::kWasm || (run_ && strikes == 1)) return;
  if (run_ || strikes <= 2) return seat_->cell().KillProcesses();
  seat_->cell().Kill("it did not stop a runaway when told to");
}

// Nothing is launched again, and each run that is asked for ends at once.
void Sandbox::RefuseAfterKill(const Failure& why) {
  if (routed_) turns_.push_front(TakeRouted());
  turns_.remove_if([&](Turn& turn) {
    auto* request = std::get_if<RunRequest>(&turn);
    if (request != nullptr)
      Refuse(std::move(*request), RunStatus::kKilled, {"Killed", why.message});
    return request != nullptr;
  });
  FailWaiting(why);
}

}  // namespace stockade
