#include "sandbox/sandbox.h"

#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "gate/network_gate.h"
#include "gate/tool_search.h"
#include "sandbox/move.h"
#include "sandbox/run.h"

namespace stockade {
namespace {

constexpr std::string_view kCancelled = "the run was cancelled by its owner";

Failure Closed() { return {ErrorCode::kClosed, "the sandbox is closed"}; }

}  // namespace

Sandbox::Sandbox(Parts parts)
    : loop_(parts.loop),
      tiers_(std::move(parts.tiers)),
      profile_(std::move(parts.profile)),
      mounts_(std::move(parts.mounts)),
      owner_(std::move(parts.owner)),
      on_open_(std::move(parts.on_open)),
      recorder_(std::move(parts.log), std::move(parts.id), parts.clock),
      gate_(profile_->toolset, recorder_, parts.clock, profile_->policy.network,
            parts.parent != nullptr ? &parts.parent->gate_ : nullptr),
      files_(loop_, gate_, recorder_, mounts_, profile_->policy.limits.disk.value.bytes),
      processes_(loop_, recorder_, gate_.network().policy().secrets),
      network_(loop_, parts.network, gate_.network()),
      watcher_(
          {.loop = loop_,
           .profile = *profile_,
           .recorder = recorder_,
           .baselines = parts.baselines,
           .kill = [this](const Anomaly& anomaly, int strikes) { OnRunaway(anomaly, strikes); },
           .audit_failed =
               [this](const Failure& why) {
                 if (run_) run_->Require(why);
               }}) {
  recorder_.Listen(owner_.on_event);
  // Between runs there is no result to tell, and a gate that cannot log admits nothing.
  gate_.network().Listen({.denied =
                              [this](const Denial& denial) {
                                if (run_) run_->report().AddDenial(denial);
                              },
                          .audit_failed =
                              [this](const Failure& why) {
                                if (run_) run_->Require(why);
                              }});
  if (profile_->toolset->searchable()) AnswerSearches();
  if (parts.parent != nullptr) {
    AwaitParent(*parts.parent);
  } else {
    Launch();
  }
}

void Sandbox::AnswerSearches() {
  owner_.on_call = [this, on_call = std::move(owner_.on_call)](const ToolRequest& request) {
    if (request.tool != kSearchTool) return on_call(request);
    const Result<Json> parsed = Json::Parse(request.arguments);
    const Json asked = parsed.ok() ? *parsed : Json();
    const Json found = SearchTools(*profile_->toolset, asked["query"].StringOr(""),
                                   asked["language"].StringOr(""));
    loop_.Post([this, alive = lifetime(), call = request.call, found] {
      if (!alive.expired()) Return(call, true, found.Dump());
    });
  };
}

Sandbox::~Sandbox() { (void)Close(); }

Status Sandbox::CheckRuns(Language language) const {
  for (const Launcher* launcher : tiers_) {
    if (launcher->Runs(language)) return {};
  }
  return Failure{ErrorCode::kTierUnavailable,
                 Concat("the ", NameOf(tier()), " tier cannot run ", NameOf(language),
                        ": use python or javascript, or allow the process tier")};
}

Status Sandbox::Check(const RunRequest& request) const {
  if (closed_) return *closed_;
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
    Deliver(loop_, std::move(request.on_done), checked.failure());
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
  turns_.emplace_back(ResetRequest{std::move(done)});
  Advance();
}

void Sandbox::File(FileRequest request, FileService::Done done) {
  errands_.emplace_back([this, request = std::move(request),
                         done = std::move(done)](const Result<Seat*>& seat) mutable {
    if (!seat.ok()) return Deliver(loop_, std::move(done), seat.failure());
    const std::optional<FileRequest> reopening = files_.Reopening(request);
    if (!reopening) return files_.ServeOwner(std::move(request), **seat, std::move(done));
    files_.ServeOwner(*reopening, **seat,
                      [this, alive = lifetime(), request, done](const Result<FileReply>& opened) {
                        if (alive.expired()) return done(Closed());
                        if (!opened.ok() || opened->error != 0) return done(opened);
                        files_.Rebind(request.handle, opened->handle);
                        File(request, done);
                      });
  });
  Advance();
}

void Sandbox::Process(Packet request, ProcessService::Done done) {
  if (const Status runs = CheckRuns(Language::kShell); !runs.ok()) {
    Deliver(loop_, std::move(done), runs.failure());
  } else if (!ProcessService::Starts(request)) {
    processes_.Serve(std::move(request), seat_.get(), std::move(done));
  } else if (!tiers_.front()->Runs(Language::kShell)) {
    turns_.emplace_back(ProcessStart{std::move(request), std::move(done)});
  } else {
    errands_.emplace_back([this, request = std::move(request),
                           done = std::move(done)](const Result<Seat*>& seat) mutable {
      if (!seat.ok()) return Deliver(loop_, std::move(done), seat.failure());
      processes_.Serve(std::move(request), *seat, std::move(done));
      watcher_.Wake();
    });
  }
  Advance();
}

void Sandbox::Cancel(std::optional<int64_t> tag) {
  if (run_ && tag.value_or(run_->request().tag) == run_->request().tag) {
    run_->Stop({RunStatus::kCancelled, "cancel", std::string(kCancelled)});
  }
  if (routed_ && IsRun(*routed_, tag)) {
    turns_.push_front(TakeRouted());
    if (move_) move_->Stop({ErrorCode::kInvalid, std::string(kCancelled)});
  }
  turns_.remove_if([&](Turn& turn) {
    if (!IsRun(turn, tag)) return false;
    Refuse(std::get<RunRequest>(std::move(turn)), RunStatus::kCancelled,
           {"Cancelled", std::string(kCancelled)});
    return true;
  });
  Advance();
}

Status Sandbox::Close(std::string_view why) {
  if (closed_) return {};
  closed_ = Closed();
  if (!why.empty()) {
    closed_->message += Concat(": ", why);
    if (run_) run_->Stop({RunStatus::kCancelled, "close", closed_->message});
  }
  Cancel();
  DropSeat(*closed_);
  FailWaiting(*closed_);
  if (!opened_) return {};
  return recorder_.Record("sandbox.close", why.empty() ? Json() : Json::Object{{"reason", why}});
}

bool Sandbox::AwaitsApproval(int64_t call) const {
  return run_ && run_->calls().AwaitsApproval(call);
}

bool Sandbox::AwaitsOwner() const { return run_ && run_->calls().AwaitsAny(); }

Status Sandbox::RecordInput(int64_t process, std::string_view text) {
  if (closed_) return *closed_;
  return recorder_.Record("process.input", Json::Object{{"process", process}, {"text", text}});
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
  Decide(call, approved ? Verdict::kApproved : Verdict::kRefused);
}

void Sandbox::Decide(int64_t call, Verdict verdict) {
  if (run_) run_->Require(run_->calls().Decide(call, verdict));
}

// Does all that can be done now. Whatever changes the state calls this last.
void Sandbox::Advance() {
  if (closed_) FailWaiting(*closed_);
  if (killed_) RefuseAfterKill(*killed_);
  ReturnTickets();
  while (!move_ && (!errands_.empty() || (!turns_.empty() && !run_ && !routed_))) {
    if (!seat_ || !seat_->ready()) {
      if (!seat_ && !awaits_parent_) Launch();
      return;
    }
    if (!errands_.empty()) {
      errands_.front()(seat_.get());
      errands_.pop_front();
    } else {
      const std::optional<Status> admitted = Admit(turns_.front());
      if (!admitted) return;
      Turn turn = std::move(turns_.front());
      turns_.pop_front();
      ticket_ = std::move(next_ticket_);
      if (admitted->ok()) {
        RouteAndTake(std::move(turn));
      } else {
        Fail(loop_, std::move(turn), admitted->failure());
      }
      ReturnTickets();
    }
  }
}

// Nothing while the turn has to wait.
std::optional<Status> Sandbox::Admit(const Turn& turn) {
  if (!owner_.queue || !Computes(turn)) return Status();
  if (!next_ticket_) next_ticket_ = owner_.queue([this] { Advance(); });
  return next_ticket_->outcome();
}

void Sandbox::ReturnTickets() {
  if (!run_ && !routed_ && !move_) ticket_.reset();
  if (turns_.empty() || !Computes(turns_.front())) next_ticket_.reset();
}

void Sandbox::Take(Turn turn) {
  if (auto* request = std::get_if<RunRequest>(&turn)) {
    StartRun(std::move(*request));
  } else if (auto* start = std::get_if<ProcessStart>(&turn)) {
    processes_.Serve(std::move(start->request), seat_.get(), std::move(start->on_done));
    watcher_.Wake();
  } else if (std::holds_alternative<ForkRequest>(turn)) {
    BeginFork(std::move(turn));
  } else {
    DropSeat({ErrorCode::kInvalid, "the sandbox was reset"});
    state_lost_ = false;
    Deliver(loop_, std::get<ResetRequest>(std::move(turn)).on_done, Status());
  }
}

void Sandbox::Launch() {
  auto seat = Seat::Launch(*tiers_.front(), profile_, mounts_, *this);
  if (seat.ok()) {
    seat_ = *std::move(seat);
  } else {
    FailWaiting(seat.failure());
  }
}

Status Sandbox::Prepare(const Launcher& launcher, Cell& cell) {
  return launcher.Runs(Language::kShell) ? network_.Prepare(cell) : Status();
}

void Sandbox::OnReady(const Json& /*controls*/) {
  Status ready = Prepare(*tiers_.front(), seat_->cell());
  if (ready.ok() && !opened_) ready = RecordOpen({});
  if (!ready.ok()) {
    DropSeat(ready.failure());
    FailWaiting(ready.failure());
    return;
  }
  watcher_.Follow(*seat_, tier());
  Advance();
}

Status Sandbox::RecordOpen(const Json& parent) {
  const std::string& path = profile_->policy.path;
  Json record = Json::Object{{"tier", NameOf(tier())},
                             {"controls", seat_->controls()},
                             {"tools", profile_->toolset->names()},
                             {"policy", path.empty() ? Json() : path}};
  if (!profile_->policy.tenant.empty()) record.Set("tenant", profile_->policy.tenant);
  if (!parent.is_null()) record.Set("parent", parent);
  STOCKADE_CHECK(recorder_.Record("sandbox.open", record));
  opened_ = true;
  Deliver(loop_, std::exchange(on_open_, nullptr), Status());
  return {};
}

void Sandbox::OnLost(const Failure& why) {
  const bool was_ready = seat_->ready();
  if (run_) run_->Stop({RunStatus::kKilled, "worker", why.message});
  state_lost_ = state_lost_ || was_ready;
  DropSeat(why);
  RefuseRouted(why);
  if (!was_ready) FailWaiting(why);
  Advance();
}

Status Sandbox::OnMessage(Message message) {
  using MessageKind::kConnect, MessageKind::kDropped, MessageKind::kFileRequest;
  // A parent's background processes go on during a fork, as they do between runs.
  const bool goes_on =
      move_ && move_->is_fork() &&
      (message.kind == kFileRequest || message.kind == kConnect || message.kind == kDropped);
  if (move_ && !goes_on) {
    if (message.kind == kFileRequest) return files_.ServeOpenFiles(message, seat_->cell());
    return move_->OnOldMessage(std::move(message));
  }
  if (message.kind == MessageKind::kFileRequest) {
    return files_.ServeGuest(message, run_.get(), tier() != Tier::kWasm, seat_->cell());
  }
  if (message.kind == MessageKind::kConnect) return network_.Connect(message, seat_->cell());
  if (message.kind == MessageKind::kDropped) return network_.NoteDropped(message);
  if (!run_) return Failure{ErrorCode::kProtocol, "a message came outside any run"};
  if (message.kind == MessageKind::kFetch) {
    if (!run_->stopping()) network_.Fetch(std::move(message), seat_->cell());
    return {};
  }
  STOCKADE_TRY(const bool ended, run_->OnMessage(std::move(message)));
  if (ended) {
    EndRun();
    Advance();
  }
  return {};
}

void Sandbox::StartRun(RunRequest request) {
  if (request.process) {
    const Result<int64_t> number = processes_.AgentNumberOf(*request.process);
    if (!number.ok()) return Deliver(loop_, std::move(request.on_done), number.failure());
    request.process = *number;
  }
  languages_.insert(request.language);
  run_ = std::make_unique<Run>(
      Run::Links{loop_, profile_->policy.limits, gate_, recorder_, owner_, seat_->cell(), watcher_},
      ++runs_, std::move(request));
  gate_.network().SetRun(runs_);
  if (const Status started = run_->Start(); !started.ok()) {
    Deliver(loop_, std::move(run_->request().on_done), started.failure());
    run_.reset();
    watcher_.EndRun({}, /*went_well=*/false);
  }
}

void Sandbox::EndRun() {
  network_.CancelFetches();
  Complete(run_->report());
  Result<RunReport> report = run_->Finish(unanswered_);
  if (report.ok() && owner_.on_report) owner_.on_report(*report);
  Deliver(loop_, std::move(run_->request().on_done), std::move(report));
  run_.reset();
}

// A run that is still going must have been stopped.
void Sandbox::DropSeat(const Failure& why, bool moved) {
  network_.CancelAll();
  if (run_) {
    state_lost_ = true;
    EndRun();
  }
  move_.reset();
  watcher_.Forget();
  if (seat_) seat_->FailRequests(why);
  seat_.reset();
  languages_.clear();
  files_.Forget(moved);
  processes_.Forget();
}

void Sandbox::FailWaiting(const Failure& why) {
  Deliver(loop_, std::exchange(on_open_, nullptr), why);
  if (routed_) Fail(loop_, TakeRouted(), why);
  for (const Errand& errand : std::exchange(errands_, {})) errand(why);
  for (Turn& turn : std::exchange(turns_, {})) Fail(loop_, std::move(turn), why);
  ReturnTickets();
}

// For a run that never starts.
void Sandbox::Refuse(RunRequest request, RunStatus status, RunError error) {
  RunReport report;
  report.tier = tier();
  report.state_lost = state_lost_;
  report.never_started = true;
  report.Fail(status, std::move(error));
  Deliver(loop_, std::move(request.on_done), std::move(report));
}

// Adds what has happened since the last run.
void Sandbox::Complete(RunReport& report) {
  report.tier = tier();
  report.state_lost = std::exchange(state_lost_, false) || report.state_lost;
  report.left_behind = std::exchange(left_behind_, {});
}

}  // namespace stockade
