#include "gate/gate.h"

#include <optional>
#include <span>

#include "base/text.h"
#include "gate/arguments.h"
#include "gate/ledger.h"
#include "gate/network_gate.h"
#include "gate/sha256.h"
#include "policy/value.h"

namespace stockade {
namespace {

constexpr size_t kMaxLoggedText = 4096;

std::string_view NameOf(Verdict verdict) {
  switch (verdict) {
    case Verdict::kApproved:
      return "approved";
    case Verdict::kNoApprover:
      return "no_approver";
    case Verdict::kTimedOut:
      return "timed_out";
    case Verdict::kAbandoned:
      return "abandoned";
    default:
      return "refused";
  }
}

std::string_view ReasonFor(Verdict verdict) {
  switch (verdict) {
    case Verdict::kNoApprover:
      return "this call needs approval, and there is no one to ask. Do not retry; tell the user";
    case Verdict::kTimedOut:
      return "this call needs approval, and none came in time. Ask the user before you retry";
    case Verdict::kAbandoned:
      return "the run ended while this call waited for approval";
    default:
      return "this call needs approval, which was refused. Do not retry; tell the user";
  }
}

Json::Object Naming(const CallId& id) {
  Json::Object details;
  details.reserve(8);
  details.emplace_back("run", id.run);
  details.emplace_back("call", id.call);
  details.emplace_back("tool", id.tool);
  return details;
}

// Room is made at once, as growing would copy large arguments several times.
std::string DumpArguments(const Json& arguments, size_t likely_size) {
  std::string text;
  text.reserve(likely_size + 64);
  arguments.DumpTo(text);
  if (text.capacity() > (2 * text.size()) + 1024) text.shrink_to_fit();
  return text;
}

Json WithArguments(Json::Object details, const std::string& arguments) {
  if (arguments.size() <= Gate::kMaxLoggedArguments) {
    details.emplace_back("arguments", Json::Raw{arguments});
  } else {
    details.emplace_back("arguments_start", Abbreviate(arguments, Gate::kMaxLoggedArguments));
    details.emplace_back("arguments_size", arguments.size());
    details.emplace_back("arguments_sha256", Sha256(arguments));
  }
  return details;
}

Json::Object Outcome(const CallId& id, CallOutcome outcome, std::string_view result) {
  Json::Object details = Naming(id);
  details.emplace_back("outcome", NameOf(outcome));
  if (outcome == CallOutcome::kOk) details.emplace_back("size", result.size());
  if (outcome == CallOutcome::kError)
    details.emplace_back("error", Abbreviate(result, kMaxLoggedText));
  return details;
}

std::optional<Objection> CheckListed(const Tool* tool) {
  if (tool == nullptr) return Objection{"tools", "there is no such tool"};
  if (tool->allowed) return std::nullopt;
  Objection objection{"tools",
                      "the policy does not allow this tool. Do not retry; go on without it"};
  for (const auto& rule : tool->rules) {
    if (rule->max_calls == 0) objection.rule = Concat(rule->rule, ".max_calls");
  }
  return objection;
}

// Adds the defaults, so that what follows judges the very value that the tool will get.
std::optional<Objection> CheckSchema(const Tool& tool, Result<Json>& arguments, size_t size) {
  Status fits = arguments.ok() ? CheckArgumentNames(tool, *arguments) : arguments.failure();
  if (fits.ok()) fits = tool.schema.CheckAndComplete(*arguments, size);
  if (fits.ok()) return std::nullopt;
  return Objection{"schema", fits.failure().message};
}

std::optional<Objection> CheckConstraints(const Tool& tool, const Json& arguments) {
  for (const auto& rule : tool.rules) {
    for (const auto& [argument, constraint] : rule->arguments) {
      const Json& value = FieldAt(arguments, argument.path);
      if (constraint->Test(value) == Match::kYes) continue;
      return Objection{argument.rule,
                       Concat(argument.name, " must be ", Abbreviate(constraint->Describe(), 2000),
                              ", but it is ", DescribeValue(value))};
    }
  }
  return std::nullopt;
}

// The rule by which the call needs approval.
std::optional<std::string> FindApprovalRule(std::span<const std::shared_ptr<const ToolRule>> rules,
                                            const Json& arguments) {
  for (const auto& rule : rules) {
    if (rule->always_ask) return Concat(rule->rule, ".approval");
    for (const auto& [argument, constraint] : rule->ask_when) {
      if (constraint->Test(FieldAt(arguments, argument.path)) != Match::kNo) {
        return Concat(rule->rule, ".approval");
      }
    }
  }
  return std::nullopt;
}

}  // namespace

std::string_view NameOf(CallOutcome outcome) {
  if (outcome == CallOutcome::kOk) return "ok";
  return outcome == CallOutcome::kError ? "error" : "unknown";
}

PendingCall::PendingCall(CallId id, std::string arguments, std::string rule, Askers askers,
                         Reservation budget)
    : id_(std::move(id)),
      arguments_(std::move(arguments)),
      rule_(std::move(rule)),
      askers_(askers),
      budget_(std::make_unique<Reservation>(std::move(budget))) {}
PendingCall::PendingCall(PendingCall&& other) noexcept = default;
PendingCall& PendingCall::operator=(PendingCall&& other) noexcept = default;
PendingCall::~PendingCall() = default;

Gate::Gate(std::shared_ptr<const Toolset> toolset, Recorder& recorder, const Clock& clock,
           std::shared_ptr<const NetworkPolicy> network, const Gate* parent)
    : toolset_(std::move(toolset)),
      ledger_(parent != nullptr ? parent->ledger_ : std::make_shared<Ledger>(toolset_)),
      recorder_(recorder),
      clock_(clock),
      network_(std::make_unique<NetworkGate>(std::move(network), ledger_, recorder, clock)) {}

Gate::~Gate() = default;

Result<Decision> Gate::Admit(int64_t run, std::string_view name, std::string_view body) {
  const Tool* tool = toolset_->Find(name);
  CallId id{run, ++calls_, tool != nullptr ? tool->name : EscapeForTerminal(Abbreviate(name, 256))};
  Result<Json> arguments =
      body.size() <= kMaxCallSize
          ? BindArguments(tool, body)
          : Failure{ErrorCode::kInvalid, "the arguments are larger than the limit of 64MiB"};

  std::optional<Objection> objection = CheckListed(tool);
  if (!objection) objection = CheckSchema(*tool, arguments, body.size());
  if (!objection) objection = CheckConstraints(*tool, *arguments);
  if (!objection) objection = ledger_->CheckMarks(*tool);
  std::string text = arguments.ok() ? DumpArguments(*arguments, body.size()) : "{}";
  if (objection) return Refuse(id, *objection, std::move(text));

  auto reserved = ledger_->Reserve(*tool, *arguments, clock_.Now());
  Reservation* budget = std::get_if<Reservation>(&reserved);
  if (budget == nullptr) return Refuse(id, std::get<Objection>(reserved), std::move(text));

  const std::span rules(tool->rules);
  const auto outer = FindApprovalRule(rules.first(tool->outer_rules), *arguments);
  const auto own = FindApprovalRule(rules.subspan(tool->outer_rules), *arguments);
  std::optional<std::string> rule = outer ? outer : own;
  if (!rule) return Issue(std::move(id), std::move(text), *budget);

  Json::Object details = Naming(id);
  details.emplace_back("state", "requested");
  details.emplace_back("rule", *rule);
  STOCKADE_CHECK(recorder_.Record("approval", WithArguments(std::move(details), text)));
  return PendingCall(std::move(id), std::move(text), *std::move(rule),
                     {own.has_value(), outer.has_value()}, std::move(*budget));
}

Result<Decision> Gate::Resolve(PendingCall call, Verdict verdict) {
  Json::Object details = Naming(call.id_);
  details.emplace_back("state", NameOf(verdict));
  details.emplace_back("approved", verdict == Verdict::kApproved);
  STOCKADE_CHECK(recorder_.Record("approval", std::move(details)));

  // Another call may have set a mark while this one waited.
  const std::optional<Objection> objection =
      verdict == Verdict::kApproved ? ledger_->CheckMarks(call.budget_->tool())
                                    : Objection{call.rule_, std::string(ReasonFor(verdict))};
  if (!objection) return Issue(std::move(call.id_), std::move(call.arguments_), *call.budget_);
  if (verdict != Verdict::kAbandoned)
    return Refuse(call.id_, *objection, std::move(call.arguments_));
  return Denial{DenialKind::kTool, call.tool(), objection->rule, objection->reason,
                Json::Raw{std::move(call.arguments_)}};
}

// The intent is logged before the grant exists, so nothing can act unrecorded.
Result<Decision> Gate::Issue(CallId id, std::string arguments, Reservation& budget) {
  STOCKADE_CHECK(recorder_.Record("tool.call", WithArguments(Naming(id), arguments)));
  budget.Commit(clock_.Now());
  return Grant(std::move(id), std::move(arguments));
}

Result<Decision> Gate::Refuse(const CallId& id, const Objection& objection, std::string arguments) {
  Denial denial{
      DenialKind::kTool, id.tool, objection.rule,
      Concat(id.tool, " was denied: ", objection.reason, " (rule: ", objection.rule, ')')};
  Json::Object details = *denial.ToJson().object();
  details.emplace(details.begin(), "run", id.run);
  details.emplace(details.begin() + 1, "call", id.call);
  if (!objection.limit.is_null()) details.emplace_back("limit", objection.limit);
  STOCKADE_CHECK(recorder_.Record("denied", WithArguments(std::move(details), arguments)));
  denial.arguments = Json::Raw{std::move(arguments)};
  return denial;
}

Status Gate::Finish(const CallId& id, CallOutcome outcome, std::string_view result) {
  return recorder_.Record("tool.result", Outcome(id, outcome, result));
}

Status Gate::FinishLate(const CallId& id, CallOutcome outcome, std::string_view result) {
  Json::Object details = Outcome(id, outcome, result);
  details.emplace_back("late", true);
  return recorder_.Record("tool.result", std::move(details));
}

Status Gate::Deny(int64_t run, const Denial& denial) {
  Json::Object details = *denial.ToJson().object();
  details.emplace(details.begin(), "run", run);
  return recorder_.Record("denied", std::move(details));
}

Json Gate::Budgets() const {
  Json budgets = ledger_->Remaining();
  // Merged, so that a tool which has such a name loses nothing: their keys differ.
  for (const auto& [name, left] : network_->Budgets()) {
    Json entry = budgets[name];
    for (const auto& [key, amount] : *left.object()) entry.Set(key, amount);
    budgets.Set(name, std::move(entry));
  }
  return budgets;
}

}  // namespace stockade
