#include "sandbox/sandbox.h"

#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "sandbox/run.h"

namespace stockade {
namespace {

constexpr std::string_view kCancelled = "the run was cancelled by its owner";

Failure Closed() { return {ErrorCode::kClosed, "the sandbox is closed"}; }

}  // namespace

template <typename Outcome>
void Sandbox::Deliver(std::function<void(Outcome)> done, std::type_identity_t<Outcome> outcome) {
  if (!done) return;
  loop_.Post([done = std::move(done), outcome = std::move(outcome)]() mutable {
    done(std::move(outcome));
  });
}

Sandbox::Sandbox(Parts parts)
    : loop_(parts.loop),
      launcher_(parts.launcher),
      profile_(std::move(parts.profile)),
      mounts_(std::move(parts.mounts)),
      owner_(std::move(parts.owner)),
      on_open_(std::move(parts.on_open)),
      recorder_(std::move(parts.log), std::move(parts.id), parts.clock),
      gate_(profile_->toolset, recorder_, parts.clock),
      files_(loop_, gate_, recorder_, mounts_, profile_->policy.limits.disk.value.bytes) {
  recorder_.Listen(owner_.on_event);
  Launch();
}

Sandbox::~Sandbox() { (void)Close(); }

Status Sandbox::CheckRuns(Language language) const {
  if (launcher_.Runs(language)) return {};
  return Failure{ErrorCode::kTierUnavailable,
                 Concat("the ", NameOf(launcher_.tier()), " tier cannot run ", NameOf(language),
                        ": use python or javascript")};
}

Status Sandbox::Check(const RunRequest& request) const {
  if (closed_) return Closed();
  STOCKADE_CHECK(CheckRuns(request.language));
  if (request.timeout && *request.timeout <= Duration::zero()) {
    return Failure{ErrorCode::kInvalid, "the timeout must be above zero"};
  }
  if (std::max(request.inputs.size(), request.stdin_bytes.size()) > kMaxInputSize) {
    return Failure{ErrorCode::kInvalid, Concat("inputs and stdin are each limited to ",
                                               FormatSize({kMaxInputSize}), ": use a file")};
  }
  if (request.inputs.empty()) return {};
  STOCKADE_CHECK(Json::Check(request.inputs));
  if (Trim(request.inputs).starts_with('{')) return {};
  return Failure{ErrorCode::kInvalid, "inputs must map names to values"};
}

void Sandbox::Submit(RunRequest request) {
  if (const Status checked = Check(request); !checked.ok()) {
    Deliver(std::move(request.on_done), checked.failure());
  } else if (request.code.size() > kMaxCodeSize) {
    RunError error{"CodeTooLarge", Concat("the code has ", request.code.size(),
                                          " bytes; the limit is ", FormatSize({kMaxCodeSize}))};
    Refuse(std::move(request), RunStatus::kError, std::move(error));
  } else if (!IsUtf8(request.code)) {  // The log could not hold it as it would run.
    Refuse(std::move(request), RunStatus::kError, {"SyntaxError", "the code is not valid UTF-8"});
  } else {
    turns_.emplace_back(std::move(request));
    Advance();
  }
}

void Sandbox::Reset(Done done) {
  turns_.emplace_back(std::move(done));
  Advance();
}

void Sandbox::File(FileRequest request, FileService::Done done) {
  early_files_.emplace_back(std::move(request), std::move(done));
  Advance();
}

void Sandbox::Cancel(std::optional<int64_t> tag) {
  if (run_ && tag.value_or(run_->request().tag) == run_->request().tag) {
    run_->Stop({RunStatus::kCancelled, "cancel", std::string(kCancelled)});
  }
  for (auto turn = turns_.begin(); turn != turns_.end();) {
    auto* request = std::get_if<RunRequest>(&*turn);
    if (request == nullptr || tag.value_or(request->tag) != request->tag) {
      ++turn;
      continue;
    }
    Refuse(std::move(*request), RunStatus::kCancelled, {"Cancelled", std::string(kCancelled)});
    turn = turns_.erase(turn);
  }
}

Status Sandbox::Close() {
  if (std::exchange(closed_, true)) return {};
  Cancel();
  DropCell(Closed());
  FailWaiting(Closed());
  return opened_ ? recorder_.Record("sandbox.close") : Status();
}

void Sandbox::Return(int64_t call, bool ok, std::string result) {
  if (run_ && run_->calls().Awaits(call)) {
    run_->Require(run_->calls().Return(call, ok, std::move(result)));
  } else if (const auto late = unanswered_.extract(call); !late.empty() && !closed_) {
    // The call stands in the log as unknown, and a failure here leaves nothing to stop.
    (void)gate_.FinishLate(late.mapped(), ok ? CallOutcome::kOk : CallOutcome::kError, result);
  }
}

void Sandbox::Decide(int64_t call, bool approved) {
  if (!run_) return;
  run_->Require(run_->calls().Decide(call, approved ? Verdict::kApproved : Verdict::kRefused));
}

// Does all that can be done now. Whatever changes the state calls this last.
void Sandbox::Advance() {
  if (closed_) FailWaiting(Closed());
  while (!early_files_.empty() || (!run_ && !turns_.empty())) {
    if (!cell_ready_) {
      if (!cell_) Launch();
      return;
    }
    if (!early_files_.empty()) {
      auto& [request, done] = early_files_.front();
      files_.ServeOwner(std::move(request), *cell_, std::move(done));
      early_files_.pop_front();
      continue;
    }
    Turn turn = std::move(turns_.front());
    turns_.pop_front();
    if (auto* request = std::get_if<RunRequest>(&turn)) {
      StartRun(std::move(*request));
    } else {
      DropCell({ErrorCode::kInvalid, "the sandbox was reset"});
      state_lost_ = false;
      Deliver(std::get<Done>(std::move(turn)), Status());
    }
  }
}

void Sandbox::Launch() {
  Result<std::unique_ptr<Cell>> cell = launcher_.Launch(profile_, mounts_->points(), *this);
  if (cell.ok()) {
    cell_ = *std::move(cell);
  } else {
    FailWaiting(cell.failure());
  }
}

void Sandbox::OnReady(const Json& controls) {
  if (!opened_) {
    const std::string& path = profile_->policy.path;
    const Status recorded =
        recorder_.Record("sandbox.open", Json::Object{{"tier", NameOf(launcher_.tier())},
                                                      {"controls", controls},
                                                      {"tools", profile_->toolset->names()},
                                                      {"policy", path.empty() ? Json() : path}});
    if (!recorded.ok()) {
      OnLost(recorded.failure());
      return;
    }
    opened_ = true;
    Deliver(std::exchange(on_open_, nullptr), Status());
  }
  cell_ready_ = true;
  Advance();
}

void Sandbox::OnLost(const Failure& why) {
  const bool was_ready = cell_ready_;
  if (run_) run_->Stop({RunStatus::kKilled, "worker", why.message});
  state_lost_ = state_lost_ || was_ready;
  DropCell(why);
  if (!was_ready) FailWaiting(why);
  Advance();
}

Status Sandbox::OnMessage(Message message) {
  if (message.kind == MessageKind::kFileRequest) {
    return files_.ServeGuest(message, run_.get(), *cell_);
  }
  if (message.kind == MessageKind::kFileReply) return files_.OnReply(message);
  if (!run_) return Failure{ErrorCode::kProtocol, "a message came outside any run"};
  STOCKADE_TRY(const bool ended, run_->OnMessage(std::move(message)));
  if (ended) {
    EndRun();
    Advance();
  }
  return {};
}

void Sandbox::StartRun(RunRequest request) {
  run_ = std::make_unique<Run>(
      Run::Links{loop_, profile_->policy.limits, gate_, recorder_, owner_, *cell_}, ++runs_,
      std::move(request));
  if (const Status started = run_->Start(); !started.ok()) {
    Deliver(std::move(run_->request().on_done), started.failure());
    run_.reset();
  }
}

void Sandbox::EndRun() {
  RunReport& report = run_->report();
  report.tier = launcher_.tier();
  report.state_lost = std::exchange(state_lost_, false) || report.state_lost;
  Deliver(std::move(run_->request().on_done), run_->Finish(unanswered_));
  run_.reset();
}

// A run that is still going must have been stopped.
void Sandbox::DropCell(const Failure& why) {
  if (run_) {
    state_lost_ = true;
    EndRun();
  }
  cell_.reset();
  cell_ready_ = false;
  files_.Forget(why);
}

void Sandbox::FailWaiting(const Failure& why) {
  Deliver(std::exchange(on_open_, nullptr), why);
  for (auto& [request, done] : std::exchange(early_files_, {})) Deliver(std::move(done), why);
  for (Turn& turn : std::exchange(turns_, {})) {
    if (auto* request = std::get_if<RunRequest>(&turn)) {
      Deliver(std::move(request->on_done), why);
    } else {
      Deliver(std::get<Done>(std::move(turn)), why);
    }
  }
}

// For a run that never starts.
void Sandbox::Refuse(RunRequest request, RunStatus status, RunError error) {
  RunReport report;
  report.tier = launcher_.tier();
  report.Fail(status, std::move(error));
  Deliver(std::move(request.on_done), std::move(report));
}

}  // namespace stockade
