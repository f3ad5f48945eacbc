#include "sandbox/run.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "gate/network_gate.h"
#include "sandbox/ending.h"
#include "sandbox/stages.h"

namespace stockade {
namespace {

constexpr size_t kMaxLoggedText = 4096;
constexpr size_t kMaxUnanswered = 10'000;

Duration TimeoutOf(const RunRequest& request, const Setting<Duration>& limit) {
  const Duration asked = request.timeout.value_or(limit.value);
  return limit.stated ? std::min(asked, limit.value) : asked;
}

double Milliseconds(Duration time) {
  return static_cast<double>(time / std::chrono::microseconds(1)) / 1000;
}

std::string ErrorTypeOf(RunStatus status) {
  if (status == RunStatus::kTimeout) return "Timeout";
  return status == RunStatus::kCancelled ? "Cancelled" : "Killed";
}

Json EndRecord(uint32_t run, const RunReport& report) {
  Json error;
  if (report.error) {
    error.Set("type", report.error->type);
    error.Set("message", Abbreviate(report.error->message, kMaxLoggedText));
  }
  return Json::Object{{"run", run},
                      {"status", NameOf(report.status)},
                      {"exit_code", report.exit_code},
                      {"error", std::move(error)},
                      {"usage", report.usage.ToJson()},
                      {"state_lost", report.state_lost}};
}

}  // namespace

Run::Run(Links links, uint32_t number, RunRequest request)
    : links_(links),
      number_(number),
      request_(std::move(request)),
      timeout_(TimeoutOf(request_, links.limits.timeout)),
      usage_before_(links.watcher.BeginRun(number)),
      redactors_{links.gate.network().NewRedactor(), links.gate.network().NewRedactor()},
      output_(links.limits.output.value.bytes),
      deadline_(links.loop, timeout_, [this] { TimeOut(); }),
      escalation_(links.loop),
      calls_({.loop = links.loop,
              .gate = links.gate,
              .owner = links.owner,
              .cell = links.cell,
              .deadline = deadline_,
              .report = report_,
              .run = number,
              .run_tag = request_.tag,
              .approval_limit = links.limits.approval.value,
              .on_failure = [this](Failure failure) { Require(std::move(failure)); }}) {}

Status Run::Start() {
  const std::string_view language = NameOf(request_.language);
  STOCKADE_CHECK(links_.recorder.Record(
      "run.start",
      Json::Object{{"run", number_}, {"language", language}, {"code", request_.code}}));
  Json start = Json::Object{{"language", language}, {"cpu_ns", timeout_.count()}};
  if (request_.process) start.Set("process", *request_.process);
  links_.cell.Send({MessageKind::kStart, number_, start.Dump(), std::move(request_.stdin_bytes)});
  links_.cell.Send({MessageKind::kRun, number_, std::move(request_.inputs),
                    UnwrapCode(request_.code, request_.language)});
  deadline_.SetPaused(false);
  return {};
}

Result<bool> Run::OnMessage(Message message) {
  switch (message.kind) {
    case MessageKind::kStdout:
      OnOutput(OutputStream::kStdout, message.body);
      return false;
    case MessageKind::kStderr:
      OnOutput(OutputStream::kStderr, message.body);
      return false;
    case MessageKind::kCall:
      if (!stopping()) Require(calls_.Begin(message));
      return false;
    case MessageKind::kOverrun:  // It computed while the clock stood still for an approval.
      TimeOut();
      return false;
    case MessageKind::kChanged:
      OnChanged(message);
      return false;
    case MessageKind::kDisplay:
      report_.AddDisplay({Abbreviate(message.head, 200), std::move(message.body)});
      return false;
    case MessageKind::kDone:
      done_ = std::move(message);
      return false;
    case MessageKind::kEnded: {
      STOCKADE_TRY(const Json ended, Json::Parse(message.head));
      if (const std::string* why = ended["failure"].string(); why != nullptr && !failure_) {
        failure_ = {ErrorCode::kInternal, EscapeForTerminal(Abbreviate(*why, kMaxLoggedText))};
      }
      ReadEnding(ended, std::move(done_), links_.limits, report_);
      return true;
    }
    default:
      return Failure{ErrorCode::kProtocol, "a message has a kind that no run expects"};
  }
}

void Run::OnOutput(OutputStream stream, std::string_view bytes) {
  Redactor& redactor = redactors_.at(static_cast<size_t>(stream));
  if (redactor.empty()) {
    Capture(stream, bytes);
  } else {
    Capture(stream, redactor.Feed(bytes));
  }
}

void Run::Capture(OutputStream stream, std::string_view bytes) {
  const std::string_view within_limit = output_.Add(stream, bytes);
  if (request_.on_output && !within_limit.empty()) request_.on_output(stream, within_limit);
}

Json ChangeRecord(const Json& run, const Message& changed) {
  return Json::Object{{"run", run},
                      {"action", Abbreviate(changed.head, 16)},
                      {"path", Abbreviate(changed.body, kMaxLoggedText)}};
}

void Run::OnChanged(const Message& message) {
  Require(links_.recorder.Record("file", ChangeRecord(number_, message)));
  if (message.head == "write") report_.AddFile(Abbreviate(message.body, kMaxLoggedText));
  if (message.head == "unlisted") ++report_.unlisted;
}

void Run::TimeOut() {
  Stop({RunStatus::kTimeout, "limits.timeout",
        Concat("the run was stopped at its time limit of ", FormatDuration(timeout_),
               " (limits.timeout)")});
}

void Run::Stop(Cause cause) {
  if (stopping()) return;
  cause_ = cause;
  // The guest is stopped whether or not the log can be written.
  EndRunInStages(links_.cell, number_, escalation_);
  Require(calls_.AbandonApprovals());
  Require(links_.recorder.Record(
      "kill", Json::Object{{"run", number_}, {"rule", cause.rule}, {"message", cause.message}}));
}

void Run::Require(const Status& status) {
  if (status.ok() || failure_) return;
  failure_ = status.failure();
  Stop({RunStatus::kKilled, "audit", failure_->message});
}

// What the host measured overrides what the far end said.
void Run::ApplyHostUsage(const HostUsage& now) {
  Usage& usage = report_.usage;
  if (now.cpu) usage.cpu_ms = Milliseconds(*now.cpu - usage_before_.cpu.value_or(Duration()));
  if (now.peak_memory) usage.peak_memory_bytes = static_cast<int64_t>(*now.peak_memory);
  usage.memory_by_host = now.peak_memory.has_value();
  usage.figures = now.figures.Since(usage_before_.figures);
  usage.syscalls = usage.figures[Figure::kSyscalls].value;
}

// A limit that the guest met and got over does not change the status.
void Run::ApplyLimits(const HostUsage& now) {
  if (report_.status == RunStatus::kOk || report_.status == RunStatus::kCancelled) return;
  if (report_.was_runaway || (cause_ && cause_->rule == "operator")) return;

  const std::string traceback = report_.error ? report_.error->traceback : "";
  if (now.memory_kills > usage_before_.memory_kills) {
    const std::string limit = FormatSize(links_.limits.memory.value);
    report_.Fail(
        RunStatus::kLimit,
        {"MemoryError",
         Concat("a process ran out of memory and was killed (limits.memory is ", limit, ")"),
         traceback});
  } else if (now.disk_kills > usage_before_.disk_kills) {
    const std::string limit = FormatSize(links_.limits.disk.value);
    report_.Fail(
        RunStatus::kLimit,
        {"DiskLimit",
         Concat("it was killed for adding too much to its files (limits.disk is ", limit, ")"),
         traceback});
  } else if (now.processes_refused > usage_before_.processes_refused) {
    report_.Fail(
        RunStatus::kLimit,
        {"ProcessLimit",
         Concat("it tried to run too many processes and threads at once (limits.processes is ",
                links_.limits.processes.value, ")"),
         traceback});
  }
}

Result<RunReport> Run::Finish(std::map<int64_t, CallId>& unanswered) {
  STOCKADE_CHECK(calls_.AbandonApprovals());
  STOCKADE_TRY(const std::vector<CallId> abandoned, calls_.AbandonRunning());
  for (const CallId& id : abandoned) unanswered.emplace(id.call, id);
  while (unanswered.size() > kMaxUnanswered) unanswered.erase(unanswered.begin());

  for (const OutputStream stream : {OutputStream::kStdout, OutputStream::kStderr}) {
    Capture(stream, redactors_.at(static_cast<size_t>(stream)).Flush());
  }
  output_.MoveInto(report_);
  report_.usage.wall_ms = Milliseconds(std::chrono::steady_clock::now() - started_);
  if (cause_) {
    report_.was_runaway = cause_->rule.starts_with("monitor.");
    // The guest's traceback shows where it was.
    std::string traceback = report_.error ? report_.error->traceback : "";
    report_.Fail(cause_->status,
                 {ErrorTypeOf(cause_->status), cause_->message, std::move(traceback)});
  }
  const HostUsage now = links_.watcher.Measure();
  ApplyHostUsage(now);
  ApplyLimits(now);
  links_.watcher.EndRun(report_.usage.figures, report_.status == RunStatus::kOk);
  report_.Redact(redactors_[0]);
  STOCKADE_CHECK(links_.recorder.Record("run.end", EndRecord(number_, report_)));
  if (failure_) return *failure_;
  return std::move(report_);
}

}  // namespace stockade
