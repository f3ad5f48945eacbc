#ifndef STOCKADE_GATE_PROMPT_H_
#define STOCKADE_GATE_PROMPT_H_

#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "gate/toolset.h"
#include "policy/policy.h"

namespace stockade {

// What the tiers that a sandbox may use have between them. By default, what WASM has.
struct Offer {
  bool processes = false;
  bool node = false;
  std::set<std::string, std::less<>> python_modules;  // Of the Linux tiers alone.
};

// Text for a model: what it can use, typed tool signatures, their rules, the limits and the mounts.
// `language` is "python", "javascript" or "shell".
std::string Prompt(const Policy& policy, const Toolset& toolset, std::string_view language,
                   const Offer& offer = {});

}  // namespace stockade

#endif  // STOCKADE_GATE_PROMPT_H_
