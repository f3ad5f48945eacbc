#ifndef STOCKADE_GATE_PROMPT_H_
#define STOCKADE_GATE_PROMPT_H_

#include <string>
#include <string_view>

#include "gate/toolset.h"
#include "policy/policy.h"

namespace stockade {

// Text for a model: typed tool signatures, their rules, the limits and the mounts. `language` is
// "python" or "javascript".
std::string Prompt(const Policy& policy, const Toolset& toolset, std::string_view language);

}  // namespace stockade

#endif  // STOCKADE_GATE_PROMPT_H_
