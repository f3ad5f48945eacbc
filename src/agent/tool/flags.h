// Turns the words after a tool's name into the body of a Call.
#ifndef STOCKADE_AGENT_TOOL_FLAGS_H_
#define STOCKADE_AGENT_TOOL_FLAGS_H_

#include <span>
#include <string>

#include "base/json.h"
#include "base/result.h"

namespace stockade::agent {

// `parameters` is the tool's schema. A word that does not fit its type stays a string, for the gate
// to refuse and record as it would in any language. `named` holds arguments that came as JSON.
Result<Json> ReadFlags(const Json& parameters, std::span<const std::string> words, Json named);

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_TOOL_FLAGS_H_
