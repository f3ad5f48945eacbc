#ifndef STOCKADE_GATE_SCHEMA_FAULT_H_
#define STOCKADE_GATE_SCHEMA_FAULT_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/json.h"
#include "gate/schema.h"

namespace stockade {

// Why a value does not fit a schema. It only points into both, as most faults are those of an
// alternative, and are never put into words.
struct SchemaFault {
  enum class Kind : uint8_t {
    kType,  // Or not among the choices.
    kBound,
    kLength,
    kPattern,
    kItemCount,
    kMissing,
    kUnknown,
    kSeveralMatch,
  };

  Kind kind = Kind::kType;
  const SchemaNode* node = nullptr;
  const Json* value = nullptr;
  std::vector<std::variant<std::string_view, size_t>> path;  // From the value outwards.

  // Tells a model what to change.
  std::string Describe() const;
};

}  // namespace stockade

#endif  // STOCKADE_GATE_SCHEMA_FAULT_H_
