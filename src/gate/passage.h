// The gate's side of a granted connection.
#ifndef STOCKADE_GATE_PASSAGE_H_
#define STOCKADE_GATE_PASSAGE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gate/destination.h"
#include "gate/marks.h"
#include "gate/network_gate.h"
#include "gate/network_ledger.h"

namespace stockade {

struct Passage {
  struct Traffic {
    uint64_t sent = 0;
    uint64_t received = 0;
  };

  Passage(NetworkGate& owner, DenialKind its_kind, std::string its_target)
      : gate(owner), kind(its_kind), target(std::move(its_target)) {}
  Passage(const Passage&) = delete;
  Passage& operator=(const Passage&) = delete;
  ~Passage() { gate.Close(*this); }

  NetworkGate& gate;
  DenialKind kind;
  std::string target;
  std::unique_ptr<Destination> destination;  // Of a connection to a host.
  const Database* database = nullptr;        // Of a session.
  Allowances allowances;

  int64_t number = 0;  // From 1, once it is admitted.
  int64_t requests = 0;
  bool prepaid = false;  // Its next request was counted when it was admitted.
  bool may_end = false;  // Of a session: its last statement did not end a transaction.
  Traffic total;
  Traffic before_request;
  std::vector<std::string> addresses;
  std::string error;

  bool setting_marks = false;
  std::optional<Marks::Watchers::iterator> watch;
  std::optional<Failure> forbidden;
  std::function<void(const Failure&)> on_forbidden;
};

}  // namespace stockade

#endif  // STOCKADE_GATE_PASSAGE_H_
