// What a sandbox has used of the budgets of its hosts and databases.
#ifndef STOCKADE_GATE_NETWORK_LEDGER_H_
#define STOCKADE_GATE_NETWORK_LEDGER_H_

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "base/json.h"
#include "gate/objection.h"
#include "gate/rate_window.h"

namespace stockade {

struct Allowance;
struct NetworkPolicy;

// All that apply to one connection.
using Allowances = std::vector<const Allowance*>;

class NetworkLedger {
 public:
  std::optional<Objection> CheckRequest(const Allowances& allowances, Instant now);
  void CountRequest(const Allowances& allowances, Instant now);
  // From all budgets, or from none.
  std::optional<Objection> SpendUpload(const Allowances& allowances, uint64_t bytes);

  // What is left, by "network:*", "network:HOST" and "database:NAME".
  Json::Object Remaining(const NetworkPolicy& policy) const;

 private:
  struct Account {
    int64_t requests = 0;
    uint64_t uploaded = 0;
    RateWindow recent;
  };

  std::map<const Allowance*, Account> accounts_;
};

}  // namespace stockade

#endif  // STOCKADE_GATE_NETWORK_LEDGER_H_
