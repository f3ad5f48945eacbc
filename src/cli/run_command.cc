#include "cli/run_command.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "cli/approval_prompt.h"
#include "cli/console.h"
#include "cli/failure_exit.h"
#include "cli/run_input.h"
#include "cli/runner.h"
#include "cli/stop_signals.h"

namespace stockade {
namespace {

constexpr size_t kMaxShownDenials = 10;

// The system keeps eight bits of an exit code, and a failure must not become 0.
int ExitCodeOf(const RunReport& report) {
  const auto code = static_cast<uint8_t>(report.exit_code);
  return code == 0 && report.status != RunStatus::kOk ? 1 : code;
}

// One run, from its start until all that it has to say is written.
class AttendedRun {
 public:
  AttendedRun(EventLoop& loop, Runner& runner, bool json)
      : loop_(loop),
        runner_(runner),
        json_(json),
        signals_(loop, [this] { runner_.CancelAll(); }),
        console_(loop, [this] { OnProgress(); }),
        prompt_(ApprovalPrompt::Open(console_, runner.policy().limits.approval.value)) {}

  Result<int> Run(RunRequest request, bool input_left_alone) {
    if (!json_) request.on_output = [this](auto stream, auto bytes) { Relay(stream, bytes); };
    request.on_done = [this, input_left_alone](Result<RunReport> report) {
      prompt_.reset();
      console_.EndRelay();
      if (report.ok()) Show(*report);
      if (input_left_alone && HasLateInput()) {
        console_.Note("standard input came too late for the guest; --stdin waits for it");
      }
      outcome_ = report.ok() ? Result<int>(ExitCodeOf(*report)) : report.failure();
      OnProgress();
    };
    Runner::Approver approver;
    if (prompt_)
      approver = [this](const auto& call, auto then) { prompt_->Ask(call, std::move(then)); };
    STOCKADE_CHECK(runner_.Submit(std::move(request), approver));
    loop_.Run();

    if (outcome_->ok() && signals_.exit_code() != 0) return signals_.exit_code();
    if (outcome_->ok() && console_.error() != 0) return ExitAfterWriteError(console_.error());
    return *outcome_;
  }

 private:
  void Relay(OutputStream stream, std::string_view bytes) {
    printed_ = printed_ || stream == OutputStream::kStdout;
    console_.Relay(stream, bytes);
  }

  void OnProgress() {
    if (console_.error() != 0) runner_.CancelAll();
    if (outcome_ && console_.idle()) loop_.Stop();
  }

  void Show(const RunReport& report) {
    if (json_) return console_.JsonLine(STDOUT_FILENO, report.ToJson().Dump());
    if (console_.error() != 0) return;
    if (report.dropped_bytes > 0) {
      console_.Note(Concat("the output was cut after ",
                           FormatSize(runner_.policy().limits.output.value), " (limits.output)"));
    }
    ShowDenials(report);
    if (report.error) ShowError(report.status, *report.error);
    ShowValue(report.value.Dump());
  }

  // Those that the guest caught too, since the operator would not otherwise learn of them.
  void ShowDenials(const RunReport& report) {
    const size_t shown = std::min(report.denials.size(), kMaxShownDenials);
    for (size_t i = 0; i < shown; ++i) {
      const Denial& denial = report.denials[i];
      console_.Note(Concat("denied ", denial.target, " (", denial.rule, ")"));
    }
    if (shown < report.denials.size()) console_.Note("more was denied; --json lists it");
  }

  void ShowError(RunStatus status, const RunError& error) {
    // A program that exits with a code has said all that it meant to.
    if (error.type == "SystemExit" && error.traceback.empty()) return;
    const std::string summary =
        Concat(error.type, error.message.empty() ? "" : ": ", error.message);
    const bool raised = status == RunStatus::kError || status == RunStatus::kDenied;
    std::string text = error.traceback;
    if (!text.empty() && !text.ends_with('\n')) text += '\n';
    if (raised && (text.find(error.type) == std::string::npos ||
                   text.find(error.message) == std::string::npos)) {
      text += summary + '\n';
    }
    console_.Relay(OutputStream::kStderr, text);
    console_.EndRelay();
    if (!raised) console_.Note(Concat(NameOf(status), ": ", error.message));
  }

  // A script's last statement often has a value by chance, which must not spoil what it printed.
  void ShowValue(std::string json) {
    if (json == "null") return;
    if (printed_) {
      console_.Note(Concat("value: ", json));
    } else {
      console_.JsonLine(STDOUT_FILENO, std::move(json));
    }
  }

  EventLoop& loop_;
  Runner& runner_;
  bool json_;
  StopSignals signals_;
  Console console_;
  std::unique_ptr<ApprovalPrompt> prompt_;
  bool printed_ = false;
  std::optional<Result<int>> outcome_;
};

}  // namespace

Result<int> RunCommand(const RunOptions& options) {
  RunRequest request;
  STOCKADE_TRY(request.language, ChooseLanguage(options));
  STOCKADE_TRY(request.code, ReadProgram(options));
  EventLoop loop;
  STOCKADE_TRY(const auto runner, Runner::Make(loop, options.sandbox));
  STOCKADE_TRY(std::optional<std::string> input, ReadGuestInput(options, request.code));
  const bool input_left_alone = !input;
  request.stdin_bytes = std::move(input).value_or("");
  return AttendedRun(loop, *runner, options.json).Run(std::move(request), input_left_alone);
}

}  // namespace stockade
