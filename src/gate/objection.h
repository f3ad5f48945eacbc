#ifndef STOCKADE_GATE_OBJECTION_H_
#define STOCKADE_GATE_OBJECTION_H_

#include <string>

namespace stockade {

// Why a tool call, a connection, a request or a query is denied.
struct Objection {
  std::string rule;
  std::string reason;
};

}  // namespace stockade

#endif  // STOCKADE_GATE_OBJECTION_H_
