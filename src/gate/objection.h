#ifndef STOCKADE_GATE_OBJECTION_H_
#define STOCKADE_GATE_OBJECTION_H_

#include <string>

#include "base/json.h"

namespace stockade {

// Why a tool call, a connection, a request or a query is denied.
struct Objection {
  std::string rule;
  std::string reason;
  Json limit;  // Of a budget that ran out, for the log.
};

}  // namespace stockade

#endif  // STOCKADE_GATE_OBJECTION_H_
