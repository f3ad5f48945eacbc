#include "sandbox/ending.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "base/units.h"

namespace stockade {
namespace {

constexpr size_t kMaxErrorText = size_t{256} << 10U;

RunError ReadError(const Json& error) {
  return {Abbreviate(error["type"].StringOr("Error"), 256),
          Abbreviate(error["message"].StringOr(""), kMaxErrorText),
          Abbreviate(error["traceback"].StringOr(""), kMaxErrorText)};
}

void FailAtLimit(std::string_view key, ByteSize limit, RunError error, RunReport& report) {
  error.message +=
      Concat(error.message.empty() ? "" : " ", "(limits.", key, " is ", FormatSize(limit), ")");
  report.Fail(RunStatus::kLimit, std::move(error));
}

// Ordinary clients know nothing of denials, so only their own words can show that one ended them.
bool Quotes(const RunError& error, const Denial& denial) {
  if (denial.kind != DenialKind::kNetwork && denial.kind != DenialKind::kDatabase) return false;
  // Node's fetch gives its reason as a cause, which only the traceback shows.
  const std::string& text = error.message == "fetch failed" ? error.traceback : error.message;
  const auto has = [&text](std::string_view part) { return Contains(text, part); };
  return has(Concat(denial.target, " was denied: ")) || has("tlsv1 alert access denied") ||
         has("CONNECT tunnel failed, response 403") || has(Concat("ENOTFOUND ", denial.target));
}

bool EndedByNetworkDenial(const RunError& error, const RunReport& report) {
  // The last few, since each costs a search.
  return std::ranges::any_of(report.denials | std::views::reverse | std::views::take(32),
                             [&error](const Denial& denial) { return Quotes(error, denial); });
}

// `outcome` has the form of a Done message's head.
void ReadOutcome(const Json& outcome, const Limits& limits, RunReport& report) {
  const int64_t exit_code = outcome["exit_code"].IntegerOr(0);
  if (outcome["error"].is_null() && exit_code == 0) {
    report.status = RunStatus::kOk;
    return;
  }
  RunError error = outcome["error"].is_null()
                       ? RunError{"SystemExit", Concat("exited with code ", exit_code)}
                       : ReadError(outcome["error"]);
  const std::string_view cause = outcome["cause"].StringOr("");
  if ((cause == "denied" && !report.denials.empty()) || EndedByNetworkDenial(error, report)) {
    report.Fail(RunStatus::kDenied, std::move(error));
  } else if (cause == "memory") {
    FailAtLimit("memory", limits.memory.value, std::move(error), report);
  } else if (cause == "disk") {
    FailAtLimit("disk", limits.disk.value, std::move(error), report);
  } else {
    report.Fail(RunStatus::kError, std::move(error));
    if (exit_code != 0) report.exit_code = exit_code;
  }
}

Status ReadDone(Message done, const Limits& limits, RunReport& report) {
  STOCKADE_TRY(const Json outcome, Json::Parse(done.head.empty() ? "{}" : done.head));
  if (!done.body.empty()) {
    STOCKADE_TRY(report.value, Json::Check(std::move(done.body)));
  }
  ReadOutcome(outcome, limits, report);
  return {};
}

}  // namespace

void ReadEnding(const Json& ended, std::optional<Message> done, const Limits& limits,
                RunReport& report) {
  report.usage.cpu_ms = static_cast<double>(ended["cpu_us"].IntegerOr(0)) / 1000;
  report.usage.peak_memory_bytes = ended["memory"].IntegerOr(0);
  report.state_lost = ended["state_lost"].IsTrue();
  if (const Json* crash = ended.Find("crash")) {
    report.state_lost = true;
    ReadOutcome(*crash, limits, report);
  } else if (!done) {
    report.Fail(RunStatus::kError, {"GuestError", "the interpreter ended without a result"});
  } else if (const Status read = ReadDone(*std::move(done), limits, report); !read.ok()) {
    report.Fail(RunStatus::kError,
                {"GuestError", Concat("the result cannot be read: ", read.failure().message)});
  }
}

}  // namespace stockade
