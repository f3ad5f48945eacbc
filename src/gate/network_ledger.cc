#include "gate/network_ledger.h"

#include <algorithm>

#include "base/text.h"
#include "policy/network.h"

namespace stockade {

std::optional<Objection> NetworkLedger::CheckRequest(const Allowances& allowances, Instant now) {
  for (const Allowance* allowance : allowances) {
    Account& account = accounts_[allowance];
    if (allowance->max_requests && account.requests >= *allowance->max_requests) {
      return Objection{Concat(allowance->rule, ".max_requests"),
                       Concat("its budget (max_requests = ", *allowance->max_requests,
                              ") is used up. Do not retry; work with the results that you have"),
                       *allowance->max_requests};
    }
    if (!allowance->rate) continue;
    if (std::optional<std::string> reason = account.recent.Check(*allowance->rate, now)) {
      return Objection{Concat(allowance->rule, ".rate"), *std::move(reason)};
    }
  }
  return std::nullopt;
}

void NetworkLedger::CountRequest(const Allowances& allowances, Instant now) {
  for (const Allowance* allowance : allowances) {
    Account& account = accounts_[allowance];
    ++account.requests;
    if (allowance->rate) account.recent.Add(now);
  }
}

std::optional<Objection> NetworkLedger::SpendUpload(const Allowances& allowances, uint64_t bytes) {
  for (const Allowance* allowance : allowances) {
    if (!allowance->max_upload) continue;
    const uint64_t left = allowance->max_upload->bytes - accounts_[allowance].uploaded;
    if (bytes <= left) continue;
    return Objection{Concat(allowance->rule, ".max_upload"),
                     Concat("it would send ", bytes, " more bytes, but only ", left,
                            " are left of its budget (max_upload = ",
                            FormatSize(*allowance->max_upload), "). Send less"),
                     allowance->max_upload->bytes};
  }
  for (const Allowance* allowance : allowances) accounts_[allowance].uploaded += bytes;
  return std::nullopt;
}

Json::Object NetworkLedger::Remaining(const NetworkPolicy& policy) const {
  std::map<std::string, Json> budgets;
  const auto add = [this, &budgets](const std::string& name, const Allowance& allowance) {
    const auto lower = [&budgets, &name](std::string_view key, int64_t left) {
      budgets[name].Set(key, std::min(budgets[name][key].IntegerOr(INT64_MAX), left));
    };
    const auto account = accounts_.find(&allowance);
    const bool used = account != accounts_.end();
    if (allowance.max_requests) {
      lower("requests", *allowance.max_requests - (used ? account->second.requests : 0));
    }
    if (allowance.max_upload) {
      const uint64_t left = allowance.max_upload->bytes - (used ? account->second.uploaded : 0);
      lower("upload", static_cast<int64_t>(left));
    }
  };
  add("network:*", policy.allowance);
  if (policy.narrower) add("network:*", policy.narrower->allowance);
  for (const NetworkRule* rule : policy.AllRules()) {
    add(Concat("network:", rule->host.ToString()), rule->allowance);
  }
  for (const Database& database : policy.databases) {
    add(Concat("database:", database.name), database.allowance);
  }
  return {budgets.begin(), budgets.end()};
}

}  // namespace stockade
