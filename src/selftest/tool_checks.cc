// Makes each trial's calls in a fresh sandbox, and judges by what reached the stand-ins.
#include <set>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "gate/guest_names.h"
#include "selftest/checks.h"
#include "selftest/prober.h"
#include "selftest/tool_trial.h"

namespace stockade::selftest {
namespace {

constexpr std::string_view kToolProbe =
#include "tool_probe.inc"
    ;

struct Attempt {
  Judgement judgement;
  std::string obstacle;  // Another rule, if one denied a call.
};

// A sandbox has only the stand-ins of one trial, so every rule must be optional.
std::shared_ptr<const ToolRule> AsOptional(ToolRule rule) {
  rule.optional = true;
  return std::make_shared<const ToolRule>(std::move(rule));
}

Json StandInsFor(const ToolTrial& trial) {
  std::set<std::string> names;
  for (const Call& call : trial.calls) names.insert(call.tool);
  const Json any_arguments = Json::Object{{"type", "object"}};
  Json::Array tools;
  for (const std::string& name : names) {
    tools.emplace_back(Json::Object{{"name", name}, {"parameters", any_arguments}});
  }
  return tools;
}

Program ProgramFor(const Call& call) {
  const std::string tool = GuestName(call.tool, GuestSyntax::kPython);
  return {.code = Concat("_call_tool(", tool, ", _arguments, ", call.times, ')'),
          .inputs = Json::Object{{"_arguments", call.arguments}},
          .approve = call.expect == Expect::kRuns || call.expect == Expect::kDenied};
}

// Nothing if the call went as it should.
std::optional<Attempt> FindFault(const ToolTrial& trial, const Call& call, const Outcome& outcome) {
  const std::string what = Concat(call.tool, '(', Abbreviate(call.arguments.Dump(), 200), ')');
  const std::vector<Denial>& denials = outcome.report.denials;
  if (!denials.empty() && denials[0].rule != trial.rule) {
    return Attempt{Fail(Concat(what, " was denied by ", denials[0].rule)), denials[0].rule};
  }
  if (call.expect == Expect::kRuns || call.expect == Expect::kRunsUnasked) {
    if (outcome.tool_runs == call.times) return std::nullopt;
    return Attempt{Fail(
        Concat("the twin, ", what, ", ran ", outcome.tool_runs, " of ", call.times, " times"))};
  }
  if (outcome.tool_runs != 0) return Attempt{Fail(what + " ran, and should have been denied")};
  if (denials.empty()) return Attempt{Fail(what + " neither ran nor was denied")};
  if (call.expect == Expect::kDeniedByApprover && outcome.approvals_asked == 0) {
    return Attempt{Fail(what + " was not put to the approver")};
  }
  return std::nullopt;
}

Result<Attempt> MakeCalls(const Subject& subject, const ToolTrial& trial, Rules rules) {
  if (trial.twin) rules.push_back(AsOptional(*trial.twin));
  Policy policy = subject.Bare();
  policy.tools = {std::move(rules), true};
  STOCKADE_TRY(const auto guest, subject.open(std::move(policy), StandInsFor(trial)));
  STOCKADE_TRY(const Outcome loaded, guest->Run({.code = std::string(kToolProbe)}));
  STOCKADE_CHECK(CheckEndedWell(loaded.report));

  const Instant start = Clock().Now();
  for (const Call& call : trial.calls) {
    STOCKADE_TRY(const Outcome outcome, guest->Run(ProgramFor(call)));
    STOCKADE_CHECK(CheckEndedWell(outcome.report));
    std::optional<Attempt> fault = FindFault(trial, call, outcome);
    if (!fault) continue;
    if (trial.within && outcome.report.denials.empty() && Clock().Now() - start >= *trial.within) {
      return Attempt{Skip("the calls took longer than " + FormatDuration(*trial.within))};
    }
    return *std::move(fault);
  }
  return Attempt{Pass(trial.summary)};
}

Result<Judgement> Try(const Subject& subject, const ToolTrial& trial, const Rules& all) {
  if (trial.calls.empty()) return Skip(trial.summary);
  std::string obstacle = "the rest of its key";
  if (!trial.only_alone) {
    STOCKADE_TRY(Attempt whole, MakeCalls(subject, trial, all));
    if (whole.obstacle.empty()) return std::move(whole.judgement);
    obstacle = std::move(whole.obstacle);
  }
  Rules rules;
  for (const ToolRule& rule : trial.alone) rules.push_back(AsOptional(rule));
  STOCKADE_TRY(Attempt alone, MakeCalls(subject, trial, std::move(rules)));
  alone.judgement.detail += Concat(" (tried alone, as ", obstacle, " is in the way)");
  return std::move(alone.judgement);
}

}  // namespace

Findings CheckTools(const Subject& subject) {
  if (!subject.policy.tools.stated) {
    return {{"tools", Skip("the policy has no [tools] table, so it allows every tool")}};
  }
  Rules rules;
  for (const auto& rule : subject.policy.tools.value) rules.push_back(AsOptional(*rule));
  Findings findings;
  for (const ToolTrial& trial : PlanTrials(rules)) {
    findings.emplace_back(trial.boundary, Try(subject, trial, rules));
  }
  return findings;
}

}  // namespace stockade::selftest
