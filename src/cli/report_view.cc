#include "cli/report_view.h"

#include <algorithm>
#include <cstdint>

#include "base/text.h"
#include "cli/failure_exit.h"

namespace stockade {
namespace {

constexpr size_t kMaxShownDenials = 10;

// Those that the guest caught too, since the operator would not otherwise learn of them.
void ShowDenials(const RunReport& report, Console& console) {
  const size_t shown = std::min(report.denials.size(), kMaxShownDenials);
  for (size_t i = 0; i < shown; ++i) {
    const Denial& denial = report.denials[i];
    console.Note(Concat("denied ", denial.target, " (", denial.rule, ")"));
  }
  if (shown < report.denials.size()) console.Note("more was denied; --json lists it");
}

// At a limit the message is the guest's, which the traceback may have, and then "(limits.…)".
std::string_view Untold(std::string_view message, std::string_view traceback) {
  const size_t limit = message.rfind("(limits.");
  if (limit == std::string_view::npos || !message.ends_with(')')) return message;
  if (traceback.find(Trim(message.substr(0, limit))) == std::string_view::npos) return message;
  return message.substr(limit + 1, message.size() - limit - 2);
}

void ShowError(RunStatus status, const RunError& error, Console& console) {
  const bool raised = status == RunStatus::kError || status == RunStatus::kDenied;
  // A program that exits with a code has said all that it meant to, and so has `tool`.
  const bool exited = error.type == "SystemExit" || status == RunStatus::kDenied;
  if (raised && exited && error.traceback.empty()) return;
  const std::string summary = Concat(error.type, error.message.empty() ? "" : ": ", error.message);
  std::string text = error.traceback;
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  if (raised && (text.find(error.type) == std::string::npos ||
                 text.find(error.message) == std::string::npos)) {
    text += summary + '\n';
  }
  console.Relay(OutputStream::kStderr, text);
  console.EndRelay();
  if (!raised) console.Note(Concat(NameOf(status), ": ", Untold(error.message, text)));
}

}  // namespace

void ShowProblems(const RunReport& report, Console& console) {
  ShowDenials(report, console);
  if (report.error) ShowError(report.status, *report.error, console);
}

Result<int> ExitCodeOf(const Result<RunReport>& report, const StopSignals& signals,
                       const Console& console) {
  if (!report.ok()) return report.failure();
  if (signals.exit_code() != 0) return signals.exit_code();
  if (console.error() != 0) return ExitAfterWriteError(console.error());
  // The system keeps eight bits of an exit code, and a failure must not become 0.
  const auto code = static_cast<uint8_t>(report->exit_code);
  return code == 0 && report->status != RunStatus::kOk ? 1 : code;
}

}  // namespace stockade
