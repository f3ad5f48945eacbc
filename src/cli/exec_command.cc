#include "cli/exec_command.h"

#include <unistd.h>

#include <chrono>
#include <optional>
#include <utility>

#include "base/text.h"
#include "cli/approval_prompt.h"
#include "cli/console.h"
#include "cli/input_relay.h"
#include "cli/raw_terminal.h"
#include "cli/report_view.h"
#include "cli/runner.h"
#include "cli/screen_filter.h"
#include "cli/stop_signals.h"
#include "gate/signatures.h"
#include "sandbox/output_capture.h"

namespace stockade {
namespace {

// No more output is fetched while this much waits for a slow reader.
constexpr size_t kMaxUnwritten = size_t{1} << 20U;
// The output ends with the run, and little is then left. These bound an agent that does not agree.
constexpr Duration kLastOutputWait = std::chrono::seconds(10);
constexpr size_t kMaxLastOutput = size_t{64} << 20U;
// Stands for no limit. One that the policy states still caps it.
constexpr Duration kInteractiveTimeout = std::chrono::hours(24 * 365);
constexpr char kQuitKey = '\x1d';  // Ctrl-]
constexpr int kQuitPresses = 3;

// One command. It is a held process (docs/protocols.md), so that its streams lose nothing, and a
// run, so that it has a time limit, tools and a report.
class Execution {
 public:
  Execution(EventLoop& loop, Runner& runner, const ExecOptions& options)
      : loop_(loop),
        runner_(runner),
        options_(options),
        interactive_(!options.json && RawTerminal::IsAvailable()),
        signals_(
            loop, [this] { OnStopSignal(); }, interactive_),
        console_(loop, [this] { Advance(); }),
        input_(
            loop, [this](auto bytes, auto taken) { OnInput(std::move(bytes), std::move(taken)); },
            [this](Failure why) { OnEnded(std::move(why)); }),
        captured_(runner.policy().limits.output.value.bytes),
        last_output_(loop) {
    if (interactive_) {
      // No questions then: a guest that draws on the screen could forge one, or hide it.
      terminal_.emplace(loop, [this] { Resize(); });
    } else if (!options.always_read_stdin || isatty(STDIN_FILENO) != 1) {
      prompt_ = ApprovalPrompt::Open(console_, runner.policy().limits.approval.value);
    }
  }

  Result<int> Run() {
    Runner::Approver approver;
    if (prompt_)
      approver = [this](const auto& call, auto then) { prompt_->Ask(call, std::move(then)); };
    STOCKADE_TRY(number_, runner_.Open(approver));
    const std::vector<std::string>& words = options_.command;
    Json start = Json::Object{{"argv", Json::Array(words.begin(), words.end())}, {"held", true}};
    if (interactive_) start.Set("terminal", RawTerminal::Size());
    Ask("start", std::move(start), "", [this](const Result<Packet>& reply) { OnHeld(reply); });
    loop_.Run();
    return ExitCodeOf(*report_, signals_, console_);
  }

 private:
  void Ask(const char* action, Json head, std::string body, ProcessService::Done done) {
    Sandbox* sandbox = runner_.Find(number_);
    if (sandbox == nullptr) return;
    head.Set("action", action);
    if (process_) head.Set("process", *process_);
    sandbox->Process({std::move(head), std::move(body)}, std::move(done));
  }

  void OnHeld(const Result<Packet>& reply) {
    if (report_) return;
    if (!reply.ok()) return OnEnded(reply.failure());
    if (const Status raw = terminal_ ? terminal_->Enter() : Status(); !raw.ok()) {
      return OnEnded(raw.failure());
    }
    process_ = reply->head["process"].IntegerOr(0);
    RunRequest request{.language = Language::kShell, .process = process_};
    for (const std::string& word : options_.command) {
      request.code += Concat(request.code.empty() ? "" : " ", ShellWord(word));
    }
    if (interactive_) request.timeout = kInteractiveTimeout;
    request.on_done = [this](Result<RunReport> report) { OnEnded(std::move(report)); };
    Resize();
    runner_.Find(number_)->Submit(std::move(request));

    // In `stockade exec -- ls | less`, the keys are not ours to take.
    if (interactive_ || options_.always_read_stdin || isatty(STDIN_FILENO) != 1) {
      input_.Start();
    } else {
      OnInput("", [](bool /*ok*/) {});
    }
    Advance();
  }

  void OnInput(std::string bytes, std::function<void(bool)> taken) {
    for (const char key : interactive_ ? std::string_view(bytes) : "") {
      quit_presses_ = key == kQuitKey ? quit_presses_ + 1 : 0;
      if (quit_presses_ == kQuitPresses) runner_.CancelAll();
    }
    Json head = Json::Object{{"end", bytes.empty()}};
    Ask("write", std::move(head), std::move(bytes),
        [this, taken = std::move(taken)](const Result<Packet>& reply) {
          taken(reply.ok() || interactive_);  // The quit key has to keep working.
        });
  }

  void Resize() {
    if (process_ && interactive_) Ask("resize", RawTerminal::Size(), "", [](const auto&) {});
  }

  void OnOutput(const Result<Packet>& reply) {
    reading_ = false;
    if (has_all_output_) return;
    last_output_.Cancel();
    if (!reply.ok() || late_bytes_ > kMaxLastOutput) return GiveUpOutput();
    Show(reply->head["stream"].StringOr("") == "stderr", reply->body);
    if (report_) late_bytes_ += reply->body.size() + 1024;
    has_all_output_ = reply->head["stream"].StringOr("") == "end";
    Advance();
  }

  void Show(bool is_stderr, std::string_view bytes) {
    const OutputStream stream = is_stderr ? OutputStream::kStderr : OutputStream::kStdout;
    if (options_.json) {
      captured_.Add(stream, bytes);
    } else if (interactive_) {
      // Only the agent's own messages come as stderr here, and no terminal has ended their line.
      console_.Draw(screen_.Add(Concat(bytes, is_stderr ? "\r" : "")));
    } else {
      console_.Relay(stream, bytes);
    }
  }

  void OnEnded(Result<RunReport> report) {
    if (report_) return;
    report_ = std::move(report);
    prompt_.reset();
    input_.Stop();
    if (!report_->ok()) has_all_output_ = true;
    if (reading_) AwaitLastOutput();
    Advance();
  }

  void OnStopSignal() {
    if (terminal_) terminal_->Restore();  // Now, since a second signal exits at once.
    if (process_) return runner_.CancelAll();
    RunReport cancelled;
    cancelled.Fail(RunStatus::kCancelled, {"Cancelled", "the command was not started"});
    has_all_output_ = true;
    OnEnded(std::move(cancelled));
  }

  void AwaitLastOutput() {
    last_output_.Set(kLastOutputWait, [this] { GiveUpOutput(); });
  }

  void GiveUpOutput() {
    is_cut_ = is_cut_ || !has_all_output_;
    has_all_output_ = true;
    Advance();
  }

  // Does all that can be done now. Whatever changes the state calls this last.
  void Advance() {
    if (console_.error() != 0) runner_.CancelAll();
    if (process_ && !has_all_output_ && !reading_ && console_.backlog() < kMaxUnwritten) {
      reading_ = true;
      Ask("read", {}, "", [this](const Result<Packet>& reply) { OnOutput(reply); });
      if (report_) AwaitLastOutput();
    }
    if (!report_ || !has_all_output_) return;
    if (runner_.Find(number_) != nullptr) {
      report_ = runner_.Close(number_, *std::move(report_));
      console_.Draw(screen_.Finish());
      console_.EndRelay();
    }
    if (console_.idle() && !std::exchange(concluded_, true)) Conclude();
    if (console_.idle()) loop_.Stop();
  }

  void Conclude() {
    if (terminal_) terminal_->Restore();
    if (is_cut_ && report_->ok() && (*report_)->status == RunStatus::kOk) {
      report_ = Failure{ErrorCode::kInternal, "the command ended, but some of its output is lost"};
    }
    if (!report_->ok() || console_.error() != 0) return;
    RunReport& report = **report_;
    if (!options_.json) return ShowProblems(report, console_);
    captured_.MoveInto(report);
    console_.JsonLine(STDOUT_FILENO, report.ToJson().Dump());
  }

  EventLoop& loop_;
  Runner& runner_;
  const ExecOptions& options_;
  bool interactive_;
  StopSignals signals_;
  std::optional<RawTerminal> terminal_;
  Console console_;
  std::unique_ptr<ApprovalPrompt> prompt_;
  InputRelay input_;
  ScreenFilter screen_;
  OutputCapture captured_;
  Timer last_output_;

  int64_t number_ = 0;
  std::optional<int64_t> process_;
  std::optional<Result<RunReport>> report_;
  size_t late_bytes_ = 0;  // Each piece counts for more than its size, so a trickle ends too.
  int quit_presses_ = 0;
  bool reading_ = false;
  bool has_all_output_ = false;
  bool is_cut_ = false;
  bool concluded_ = false;
};

}  // namespace

Result<int> ExecCommand(const ExecOptions& options) {
  for (const std::string& word : options.command) {
    if (IsUtf8(word)) continue;
    return Failure{ErrorCode::kInvalid, Concat("the argument \"", word, "\" is not valid UTF-8")};
  }
  EventLoop loop;
  STOCKADE_TRY(const auto runner, Runner::Make(loop, options.sandbox, /*linux_only=*/true));
  return Execution(loop, *runner, options).Run();
}

}  // namespace stockade
