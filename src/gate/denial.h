#ifndef STOCKADE_GATE_DENIAL_H_
#define STOCKADE_GATE_DENIAL_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "base/json.h"

namespace stockade {

enum class DenialKind : uint8_t { kTool, kFile, kNetwork, kDatabase };

std::string_view NameOf(DenialKind kind);

struct Denial {
  DenialKind kind = DenialKind::kTool;
  std::string target;   // The tool, the path, "HOST:PORT" or the database.
  std::string rule;     // Such as "tools.transfer_money.arguments.amount".
  std::string message;  // Tells a model what to do differently.
  Json arguments;       // A tool call's, as a (raw) object: empty if they could not be read.

  // {"kind", "target", "rule", "message"}, as results show it.
  Json ToJson() const;
};

}  // namespace stockade

#endif  // STOCKADE_GATE_DENIAL_H_
