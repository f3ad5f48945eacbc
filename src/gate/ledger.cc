#include "gate/ledger.h"

#include <algorithm>

#include "base/text.h"
#include "policy/value.h"

namespace stockade {

Reservation::~Reservation() {
  if (ledger_ == nullptr) return;
  auto amount = amounts_.begin();
  for (const auto& rule : tool_.rules) {
    Ledger::Account& account = ledger_->AccountOf(*rule);
    --account.calls;
    --account.reserved;
    for (Number& spent : account.spent) spent = spent - *amount++;
  }
}

void Reservation::Commit(Instant now) {
  const std::shared_ptr<Ledger> ledger = std::move(ledger_);
  for (const auto& rule : tool_.rules) {
    Ledger::Account& account = ledger->AccountOf(*rule);
    --account.reserved;
    if (rule->rate) account.recent.Add(now);
    if (!rule->marks.empty()) ledger->marks_.Set(rule->marks, Concat("calling ", tool_.name));
  }
}

Ledger::Account& Ledger::AccountOf(const ToolRule& rule) {
  Account& account = accounts_[&rule];
  account.spent.resize(rule.totals.size());
  return account;
}

std::optional<Objection> Ledger::CheckMarks(const Tool& tool) const {
  for (const auto& rule : tool.rules) {
    if (const std::optional<std::string> why = marks_.FindAny(rule->unless_marked)) {
      return Objection{Concat(rule->rule, ".unless_marked"),
                       Concat(*why, ". Do not retry; go on without this tool")};
    }
  }
  return std::nullopt;
}

std::optional<Objection> Ledger::CheckCalls(const ToolRule& rule, Instant now) {
  Account& account = AccountOf(rule);
  if (rule.max_calls && account.calls >= *rule.max_calls) {
    return Objection{Concat(rule.rule, ".max_calls"),
                     Concat("its budget (max_calls = ", *rule.max_calls,
                            ") is used up. Do not retry; work with the results that you have"),
                     *rule.max_calls};
  }
  if (!rule.rate) return std::nullopt;
  std::optional<std::string> reason = account.recent.Check(*rule.rate, now, account.reserved);
  if (!reason) return std::nullopt;
  return Objection{Concat(rule.rule, ".rate"), *std::move(reason)};
}

std::optional<Objection> Ledger::CheckTotals(const ToolRule& rule, const Json& arguments,
                                             std::vector<Number>& amounts) {
  for (size_t i = 0; i < rule.totals.size(); ++i) {
    const auto& [argument, limit] = rule.totals[i];
    const Json& value = FieldAt(arguments, argument.path);
    std::optional<Number> amount = Number::Of(value);
    if (!amount || amount->negative()) {
      return Objection{argument.rule,
                       Concat(argument.name, " counts towards a total, so it must be a finite ",
                              "number and not negative, but it is ", DescribeValue(value))};
    }
    const Number left = limit - AccountOf(rule).spent[i];
    if (*amount > left) {
      return Objection{argument.rule,
                       Concat(argument.name, " is ", DescribeValue(value), ", but only ",
                              left.ToString(), " is left of its total of ", limit.ToString()),
                       limit.ToJson()};
    }
    if (!amount->IsModerate()) {
      return Objection{argument.rule, Concat(argument.name, " has more than ", Number::kMaxDigits,
                                             " decimal places. Round it")};
    }
    amounts.push_back(*std::move(amount));
  }
  return std::nullopt;
}

std::variant<Objection, Reservation> Ledger::Reserve(const Tool& tool, const Json& arguments,
                                                     Instant now) {
  std::vector<Number> amounts;
  for (const auto& rule : tool.rules) {
    if (auto objection = CheckCalls(*rule, now)) return *std::move(objection);
    if (auto objection = CheckTotals(*rule, arguments, amounts)) return *std::move(objection);
  }
  auto amount = amounts.begin();
  for (const auto& rule : tool.rules) {
    Account& account = AccountOf(*rule);
    ++account.calls;
    ++account.reserved;
    for (Number& spent : account.spent) spent = spent + *amount++;
  }
  return Reservation(shared_from_this(), tool, std::move(amounts));
}

Json Ledger::RemainingFor(const Tool& tool) const {
  std::optional<int64_t> calls;
  std::map<std::string, Number> totals;
  for (const auto& rule : tool.rules) {
    const auto account = accounts_.find(rule.get());
    const bool used = account != accounts_.end();
    if (rule->max_calls) {
      calls = std::min(calls.value_or(INT64_MAX),
                       *rule->max_calls - (used ? account->second.calls : 0));
    }
    for (size_t i = 0; i < rule->totals.size(); ++i) {
      const Number left = rule->totals[i].limit - (used ? account->second.spent[i] : Number());
      Number& least = totals.try_emplace(rule->totals[i].argument.name, left).first->second;
      least = std::min(least, left);
    }
  }
  Json remaining;
  if (calls) remaining.Set("calls", *calls);
  Json amounts;
  for (const auto& [name, left] : totals) amounts.Set(name, left.ToJson());
  if (!totals.empty()) remaining.Set("total", std::move(amounts));
  return remaining;
}

Json Ledger::Remaining() const {
  Json::Object budgets;
  for (const Tool& tool : toolset_->tools()) {
    Json remaining = RemainingFor(tool);
    if (!remaining.is_null()) budgets.emplace_back(tool.name, std::move(remaining));
  }
  return budgets;
}

}  // namespace stockade
