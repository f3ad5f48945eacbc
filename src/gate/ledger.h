// What a sandbox has used of its budgets, and the marks that it carries.
#ifndef STOCKADE_GATE_LEDGER_H_
#define STOCKADE_GATE_LEDGER_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/clock.h"
#include "base/json.h"
#include "gate/marks.h"
#include "gate/network_ledger.h"
#include "gate/rate_window.h"
#include "gate/tool.h"
#include "gate/toolset.h"

namespace stockade {

class Ledger;

// One call's share of every budget that applies. Unless committed, it is given back.
class Reservation {
 public:
  Reservation(Reservation&&) = default;
  ~Reservation();

  const Tool& tool() const { return tool_; }
  // The call happens: its share is spent, its rate counts from `now`, and its marks are set.
  void Commit(Instant now);

 private:
  friend class Ledger;
  Reservation(std::shared_ptr<Ledger> ledger, const Tool& tool, std::vector<Number> amounts)
      : ledger_(std::move(ledger)), tool_(tool), amounts_(std::move(amounts)) {}

  std::shared_ptr<Ledger> ledger_;  // Null once committed.
  const Tool& tool_;
  std::vector<Number> amounts_;  // For each total of each rule, in order.
};

class Ledger : public std::enable_shared_from_this<Ledger> {
 public:
  explicit Ledger(std::shared_ptr<const Toolset> toolset) : toolset_(std::move(toolset)) {}

  std::optional<Objection> CheckMarks(const Tool& tool) const;
  // From all budgets, or from none.
  std::variant<Objection, Reservation> Reserve(const Tool& tool, const Json& arguments,
                                               Instant now);

  // What is left for each tool, by the tightest of its rules.
  Json Remaining() const;

  Marks& marks() { return marks_; }
  NetworkLedger& network() { return network_; }

 private:
  friend class Reservation;

  // Of one rule. Reservations are counted in `calls` and `spent`.
  struct Account {
    int64_t calls = 0;
    int64_t reserved = 0;
    std::vector<Number> spent;
    RateWindow recent;  // Of the committed calls.
  };

  Account& AccountOf(const ToolRule& rule);
  std::optional<Objection> CheckCalls(const ToolRule& rule, Instant now);
  std::optional<Objection> CheckTotals(const ToolRule& rule, const Json& arguments,
                                       std::vector<Number>& amounts);
  Json RemainingFor(const Tool& tool) const;

  std::shared_ptr<const Toolset> toolset_;  // Keeps the rules and tools alive.
  std::map<const ToolRule*, Account> accounts_;
  Marks marks_;
  NetworkLedger network_;
};

}  // namespace stockade

#endif  // STOCKADE_GATE_LEDGER_H_
