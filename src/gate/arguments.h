#ifndef STOCKADE_GATE_ARGUMENTS_H_
#define STOCKADE_GATE_ARGUMENTS_H_

#include <string_view>

#include "base/json.h"
#include "base/result.h"
#include "gate/tool.h"

namespace stockade {

// Turns a Call message's body into one object of well-formed values, by name. Nothing has been
// checked against the schema yet. Fails with kInvalid. `tool` is null if there is no such tool.
Result<Json> BindArguments(const Tool* tool, std::string_view body);

// Fails with kInvalid if `tool` has no parameter for one of them. JSON Schema would let it pass,
// and the tool would ignore what the caller meant.
Status CheckArgumentNames(const Tool& tool, const Json& arguments);

}  // namespace stockade

#endif  // STOCKADE_GATE_ARGUMENTS_H_
