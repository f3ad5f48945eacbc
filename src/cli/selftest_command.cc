#include "cli/selftest_command.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "base/fd.h"
#include "base/text.h"
#include "cli/failure_exit.h"
#include "cli/selftest_guest.h"
#include "cli/stop_signals.h"
#include "cli/terminal_filter.h"
#include "cli/text_table.h"
#include "cli/tiers.h"
#include "environment/host.h"
#include "gate/host_surroundings.h"
#include "selftest/checks.h"

namespace stockade {
namespace {

using selftest::Findings;
using selftest::Grade;

std::string_view NameOf(Grade grade) {
  constexpr std::array<std::string_view, 3> kNames = {"fail", "pass", "skipped"};
  return kNames.at(static_cast<size_t>(grade));
}

int64_t Count(const Findings& findings, Grade grade) {
  return std::ranges::count(findings, grade, [](const auto& one) { return one.judgement.grade; });
}

Json ToJson(Tier tier, const Findings& findings) {
  Json::Array checks;
  for (const auto& [boundary, judgement] : findings) {
    checks.emplace_back(Json::Object{
        {"boundary", boundary}, {"result", NameOf(judgement.grade)}, {"detail", judgement.detail}});
  }
  return Json::Object{{"tier", NameOf(tier)}, {"checks", std::move(checks)}};
}

std::string ToText(Tier tier, const Findings& findings) {
  TextTable rows;
  for (const auto& [boundary, judgement] : findings) {
    rows.push_back(
        {Concat("  ", judgement.grade == Grade::kFail ? "FAIL" : NameOf(judgement.grade)),
         EscapeForTerminal(boundary), EscapeForTerminal(judgement.detail)});
  }
  return Concat(NameOf(tier), ": ", Count(findings, Grade::kPass), " passed, ",
                Count(findings, Grade::kFail), " failed, ", Count(findings, Grade::kSkip),
                " skipped\n", Tabulate(rows));
}

Result<std::vector<Tier>> ChooseTiers(const SelftestOptions& options, const Policy& policy) {
  STOCKADE_TRY(std::vector<Tier> tiers, ParseTiers(options.tiers));
  for (const Tier tier : tiers) {
    STOCKADE_CHECK(Profile::Make({.tiers = policy.tiers}, Json(), NameOf(tier)));
  }
  return tiers.empty() ? policy.tiers.value : tiers;
}

}  // namespace

Result<int> SelftestCommand(const SelftestOptions& options) {
  PolicySource source;
  if (options.policy) {
    STOCKADE_TRY(source, PolicySource::Load(*options.policy));
  }
  STOCKADE_TRY(const Policy policy, Policy::Parse(source, HostSurroundings()));
  STOCKADE_TRY(const std::vector<Tier> tiers, ChooseTiers(options, policy));

  // No signal may end this process before the canaries are removed.
  (void)std::signal(SIGPIPE, SIG_IGN);
  EventLoop loop;
  bool stopped = false;
  const auto stop = [&loop, &stopped] {
    stopped = true;
    loop.Stop();
  };
  const StopSignals signals(loop, stop, /*holds_terminal=*/true);
  STOCKADE_TRY(const auto canaries, selftest::Canaries::Make(policy.mounts));
  STOCKADE_TRY(const std::unique_ptr<Supervisor> supervisor, MakeSupervisor(loop));

  bool ok = true;
  Json::Array described;
  for (const Tier tier : tiers) {
    environment::ShowProgress(Concat("Testing ", NameOf(tier)));
    const Findings findings = selftest::CheckAll(
        {policy, tier, SandboxOpener(loop, *supervisor, tier, stopped)}, *canaries);
    if (stopped) return signals.exit_code();
    ok = ok && Count(findings, Grade::kFail) == 0;
    const std::string text = Concat(described.empty() ? "" : "\n", ToText(tier, findings));
    if (!options.json && !WriteAll(STDOUT_FILENO, text).ok()) return ExitAfterWriteError(errno);
    described.push_back(ToJson(tier, findings));
  }
  const Json report = Json::Object{{"ok", ok}, {"tiers", std::move(described)}};
  if (options.json && !WriteAll(STDOUT_FILENO, EscapeJson(report.Dump()) + '\n').ok()) {
    return ExitAfterWriteError(errno);
  }
  return ok ? 0 : 1;
}

}  // namespace stockade
