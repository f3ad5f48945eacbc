#ifndef STOCKADE_GATE_VALUE_FORM_H_
#define STOCKADE_GATE_VALUE_FORM_H_

#include <cstddef>

#include "base/json.h"
#include "base/result.h"

namespace stockade {

constexpr size_t kMaxValueDepth = 128;

// Checks that a guest's value has the form of docs/values.md, with nothing opaque in it, or fails
// with kInvalid. A tagged dict with only plain strings for keys (a JavaScript Map) becomes a plain
// object, so that one value has one form for rules to judge.
Status CheckValueForm(Json& value);

}  // namespace stockade

#endif  // STOCKADE_GATE_VALUE_FORM_H_
