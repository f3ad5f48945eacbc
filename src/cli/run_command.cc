#include "cli/run_command.h"

#include <unistd.h>

#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "cli/approval_prompt.h"
#include "cli/console.h"
#include "cli/display_files.h"
#include "cli/failure_exit.h"
#include "cli/report_view.h"
#include "cli/run_input.h"
#include "cli/runner.h"
#include "cli/stop_signals.h"

namespace stockade {
namespace {

// One run, from its start until all that it has to say is written.
class AttendedRun {
 public:
  AttendedRun(EventLoop& loop, Runner& runner, const RunOptions& options)
      : loop_(loop),
        runner_(runner),
        json_(options.json),
        displays_folder_(options.displays),
        signals_(loop, [this] { runner_.CancelAll(); }),
        console_(loop, [this] { OnProgress(); }),
        prompt_(ApprovalPrompt::Open(console_, runner.policy().limits.approval.value)) {}

  Result<int> Run(RunRequest request, bool input_left_alone) {
    if (!json_) request.on_output = [this](auto stream, auto bytes) { Relay(stream, bytes); };
    request.on_done = [this, input_left_alone](Result<RunReport> report) {
      prompt_.reset();
      console_.EndRelay();
      if (report.ok()) Show(*report);
      if (report.ok() && (!json_ || displays_folder_)) SaveDisplays(*report);
      if (input_left_alone && HasLateInput()) {
        console_.Note("standard input came too late for the guest; --stdin waits for it");
      }
      report_ = std::move(report);
      OnProgress();
    };
    Runner::Approver approver;
    if (prompt_)
      approver = [this](const auto& call, auto then) { prompt_->Ask(call, std::move(then)); };
    STOCKADE_CHECK(runner_.Submit(std::move(request), approver));
    loop_.Run();

    Result<int> code = ExitCodeOf(*report_, signals_, console_);
    return code.ok() && *code == 0 && has_lost_displays_ ? kFailureExit : code;
  }

 private:
  void Relay(OutputStream stream, std::string_view bytes) {
    printed_ = printed_ || stream == OutputStream::kStdout;
    console_.Relay(stream, bytes);
  }

  void OnProgress() {
    if (console_.error() != 0) runner_.CancelAll();
    if (report_ && console_.idle()) loop_.Stop();
  }

  void Show(const RunReport& report) {
    if (json_) return console_.JsonLine(STDOUT_FILENO, report.ToJson().Dump());
    if (console_.error() != 0) return;
    if (report.dropped_bytes > 0) {
      console_.Note(Concat("the output was cut after ",
                           FormatSize(runner_.policy().limits.output.value), " (limits.output)"));
    }
    ShowProblems(report, console_);
    ShowValue(report.value.Dump());
  }

  void SaveDisplays(const RunReport& report) {
    DisplayFiles files(displays_folder_);
    for (const Display& display : report.displays) {
      const Result<std::string> path = files.Save(display);
      has_lost_displays_ = !path.ok();
      if (!path.ok()) {
        return console_.Note(Concat(path.failure().message, "; --displays names another folder"));
      }
      console_.Note(Concat("saved ", *path));
    }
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
  std::optional<std::string> displays_folder_;
  StopSignals signals_;
  Console console_;
  std::unique_ptr<ApprovalPrompt> prompt_;
  bool printed_ = false;
  bool has_lost_displays_ = false;
  std::optional<Result<RunReport>> report_;
};

}  // namespace

Result<int> RunCommand(const RunOptions& options) {
  RunRequest request;
  STOCKADE_TRY(request.language, ChooseLanguage(options));
  STOCKADE_TRY(request.code, ReadProgram(options));
  EventLoop loop;
  STOCKADE_TRY(const auto runner, Runner::Make(loop, options.sandbox));
  STOCKADE_TRY(std::optional<std::string> input, ReadGuestInput(options, request));
  const bool input_left_alone = !input;
  request.stdin_bytes = std::move(input).value_or("");
  return AttendedRun(loop, *runner, options).Run(std::move(request), input_left_alone);
}

}  // namespace stockade
