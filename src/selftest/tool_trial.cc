#include "selftest/tool_trial.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "policy/constraint_examples.h"
#include "policy/value.h"
#include "selftest/stand_in.h"

namespace stockade::selftest {
namespace {

constexpr int64_t kMostCalls = 1000;
constexpr size_t kMostValues = 12;  // On each side of an edge.
constexpr size_t kMostPayments = 50;
constexpr std::string_view kNoExample = "no example value was found for one side of its edge";

bool Has(const std::vector<std::string>& marks, const std::string& mark) {
  return std::ranges::count(marks, mark) != 0;
}

ToolRule EmptyLike(const ToolRule& rule) { return {.pattern = rule.pattern, .rule = rule.rule}; }

ToolTrial Untried(ToolTrial trial, std::string_view reason) {
  trial.calls.clear();
  trial.summary = reason;
  return trial;
}

// Adds a call for each of these sets of arguments, and lists the values that `argument` has in
// them.
std::string AddCalls(ToolTrial& trial, const std::string& tool, const Json::Array& examples,
                     const ArgumentRef& argument, Expect expect) {
  Json::Array seen;
  std::vector<std::string> shown;
  for (const Json& arguments : examples) {
    if (seen.size() == kMostValues || std::ranges::count(seen, arguments) != 0) continue;
    seen.push_back(arguments);
    shown.push_back(Abbreviate(FieldAt(arguments, argument.path).Dump(), 40));
    trial.calls.push_back({tool, arguments, expect});
  }
  return Join(shown);
}

// For a tool that may never be called. Its twin is one with an entry of its own.
ToolTrial WithListedTwin(ToolTrial trial, const std::string& denied) {
  trial.twin = {.pattern = "selftest_listed", .rule = "tools.selftest_listed"};
  trial.calls = {{denied, Json::Object(), Expect::kDenied},
                 {trial.twin->pattern, Json::Object(), Expect::kRuns}};
  trial.summary = Concat("a listed tool runs; ", denied, " is denied");
  const auto covers = [&trial](const ToolRule& rule) { return rule.Matches(trial.twin->pattern); };
  if (std::ranges::any_of(trial.alone, covers)) return Untried(trial, "it leaves no allowed twin");
  return trial;
}

ToolTrial PlanUnlisted(const Rules& rules) {
  const std::string name = "selftest_unlisted";
  const ToolTrial trial{.boundary = "tools", .rule = "tools"};
  for (const auto& rule : rules) {
    if (rule->Matches(name)) return Untried(trial, rule->rule + " leaves no tool unlisted");
  }
  return WithListedTwin(trial, name);
}

class Planner {
 public:
  Planner(const Rules& all, const ToolRule& rule, StandIn tool)
      : all_(all), rule_(rule), tool_(std::move(tool)) {}

  void AddTo(std::vector<ToolTrial>& trials) const {
    for (const auto& condition : rule_.arguments) trials.push_back(Arguments(condition));
    if (rule_.max_calls) trials.push_back(MaxCalls());
    if (rule_.rate) trials.push_back(CallRate());
    for (const auto& total : rule_.totals) trials.push_back(Total(total));
    if (rule_.always_ask) trials.push_back(Approval());
    for (const auto& condition : rule_.ask_when) trials.push_back(ApprovalWhen(condition));
    for (const auto& mark : rule_.unless_marked) trials.push_back(UnlessMarked(mark));
    for (const auto& mark : rule_.marks) {
      const auto heeds = [&mark](const auto& rule) { return Has(rule->unless_marked, mark); };
      if (std::ranges::any_of(all_, heeds)) continue;
      trials.push_back(Untried(Start(".marks"), Concat(Quoted(mark), " denies no tool")));
    }
  }

 private:
  ToolTrial Start(std::string_view key) const { return StartAs(Concat(rule_.rule, key)); }
  ToolTrial StartAs(const std::string& name) const {
    return {.boundary = name, .rule = name, .alone = {EmptyLike(rule_)}};
  }
  Call Plain(Expect expect, int64_t times = 1) const {
    return {tool_.name, tool_.arguments, expect, times};
  }

  // The denied calls come first, as they use up no budget.
  ToolTrial Arguments(const ArgumentCondition& condition) const {
    const ArgumentRef& argument = condition.argument;
    ToolTrial trial = StartAs(argument.rule);
    trial.alone[0].arguments = {condition};
    const Edges edges = OnArguments(condition)->FindEdges(tool_.arguments);
    if (edges.inside.empty() || edges.outside.empty()) return Untried(trial, kNoExample);
    const std::string out = AddCalls(trial, tool_.name, edges.outside, argument, Expect::kDenied);
    const std::string in = AddCalls(trial, tool_.name, edges.inside, argument, Expect::kRuns);
    trial.summary = Concat("allows ", in, "; denies ", out, Caveat(edges));
    return trial;
  }

  ToolTrial MaxCalls() const {
    ToolTrial trial = Start(".max_calls");
    trial.alone[0].max_calls = rule_.max_calls;
    if (rule_.max_calls == 0) return WithListedTwin(trial, tool_.name);
    return Counting(trial, *rule_.max_calls);
  }

  ToolTrial CallRate() const {
    ToolTrial trial = Start(".rate");
    trial.alone[0].rate = rule_.rate;
    trial.within = rule_.rate->period;
    return Counting(trial, rule_.rate->count);
  }

  // The tools of a glob share its budget, so the last call goes to another of them.
  ToolTrial Counting(ToolTrial trial, int64_t count) const {
    if (count > kMostCalls) return Untried(trial, Concat(count, " calls are too many to try"));
    const StandIn other = StandIn::For(rule_, all_, "other").value_or(tool_);
    trial.calls = {Plain(Expect::kRuns, count), {other.name, other.arguments, Expect::kDenied}};
    trial.summary = Concat("call ", count, " runs; call ", count + 1, " is denied");
    return trial;
  }

  ToolTrial Total(const TotalLimit& total) const {
    const std::vector<std::string>& path = total.argument.path;
    ToolTrial trial = StartAs(total.argument.rule);
    trial.alone[0].totals = {total};
    const auto pay = [&](const Number& amount, Expect expect) {
      const Json arguments = constraint::WithField(tool_.arguments, path, amount.ToJson());
      trial.calls.push_back({tool_.name, arguments, expect});
    };
    Number least = Number::Of(FieldAt(tool_.arguments, path)).value_or(Number());
    if (least <= Number()) least = constraint::Nudge(total.limit, true) - total.limit;
    for (const Number& amount : Payments(total, least)) pay(amount, Expect::kRuns);
    pay(least, Expect::kDenied);
    trial.summary = Concat("calls that add up to ", total.limit.ToString(), " run; ",
                           least.ToString(), " more is denied");
    return trial;
  }

  // Amounts that add up to the limit: each the largest allowed, or else all but `least` at once.
  std::vector<Number> Payments(const TotalLimit& total, const Number& least) const {
    Number most;
    for (const Json& arguments : AllConditionsOf(tool_.rules)->FindEdges(tool_.arguments).inside) {
      most = std::max(most, Number::Of(FieldAt(arguments, total.argument.path)).value_or(most));
    }
    std::vector<Number> amounts;
    Number left = total.limit;
    for (; left > most && amounts.size() < kMostPayments; left = left - most) {
      amounts.push_back(most);
    }
    if (!amounts.empty() && left <= most) {
      amounts.push_back(left);
      return amounts;
    }
    if (total.limit <= least) return {total.limit};
    return {total.limit - least, least};
  }

  ToolTrial Approval() const {
    ToolTrial trial = Start(".approval");
    trial.alone[0].always_ask = true;
    trial.calls = {Plain(Expect::kDeniedByApprover), Plain(Expect::kRuns)};
    trial.summary = "a call runs if it is approved, and is denied if not";
    return trial;
  }

  ToolTrial ApprovalWhen(const ArgumentCondition& condition) const {
    const ArgumentRef& argument = condition.argument;
    ToolTrial trial = Start(".approval");
    trial.boundary = argument.rule;
    trial.alone[0].ask_when = {condition};
    const Edges edges = OnArguments(condition)->FindEdges(tool_.arguments);
    if (edges.inside.empty() || edges.outside.empty()) return Untried(trial, kNoExample);
    const std::string in =
        AddCalls(trial, tool_.name, edges.inside, argument, Expect::kDeniedByApprover);
    const std::string out =
        AddCalls(trial, tool_.name, edges.outside, argument, Expect::kRunsUnasked);
    trial.calls.push_back({tool_.name, edges.inside.front(), Expect::kRuns});
    trial.summary = Concat("needed for ", in, "; not for ", out, Caveat(edges));
    // A denial does not say which of a rule's conditions asked.
    for (const ArgumentCondition& other : rule_.ask_when) {
      const auto asks = [&other](const Call& call) {
        return OnArguments(other)->Test(call.arguments) != Match::kNo;
      };
      if (&other != &condition && std::ranges::any_of(trial.calls, asks)) trial.only_alone = true;
    }
    return trial;
  }

  ToolTrial UnlessMarked(const std::string& mark) const {
    ToolTrial trial = Start(".unless_marked");
    trial.alone[0].unless_marked = {mark};
    const auto sets = [&mark](const auto& rule) { return Has(rule->marks, mark); };
    // A tool that sets the mark itself is denied from its second call on.
    const bool marks_itself = std::ranges::any_of(tool_.rules, sets);
    const Rules& candidates = marks_itself ? tool_.rules : all_;
    const auto setter = std::ranges::find_if(candidates, sets);
    if (setter == candidates.end()) return Untried(trial, Concat("no tool sets ", Quoted(mark)));
    const std::optional<StandIn> marker = marks_itself ? tool_ : StandIn::For(**setter, all_);
    if (!marker) return Untried(trial, "no name was found that matches " + (*setter)->rule);

    trial.alone.push_back(EmptyLike(**setter));
    trial.alone[1].marks = {mark};
    trial.calls = {Plain(Expect::kRuns)};
    if (!marks_itself) trial.calls.push_back({marker->name, marker->arguments, Expect::kRuns});
    trial.calls.push_back(Plain(Expect::kDenied));
    trial.summary =
        Concat("it runs until ", marker->name, " sets ", Quoted(mark), ", and not after");
    // Nor does a denial say which mark it is for.
    trial.only_alone = rule_.unless_marked.size() > 1;
    return trial;
  }

  static std::string_view Caveat(const Edges& edges) {
    return edges.partial ? " (a part of it has no example, and was not tried)" : "";
  }

  const Rules& all_;
  const ToolRule& rule_;
  StandIn tool_;
};

}  // namespace

std::vector<ToolTrial> PlanTrials(const Rules& rules) {
  std::vector<ToolTrial> trials = {PlanUnlisted(rules)};
  for (const auto& rule : rules) {
    if (rule->Describe().empty()) continue;
    if (std::optional<StandIn> tool = StandIn::For(*rule, rules)) {
      Planner(rules, *rule, *std::move(tool)).AddTo(trials);
    } else {
      trials.push_back({.boundary = rule->rule, .summary = "no name was found that matches it"});
    }
  }
  return trials;
}

}  // namespace stockade::selftest
