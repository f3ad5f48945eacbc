#ifndef STOCKADE_GATE_NETWORK_PROMPT_H_
#define STOCKADE_GATE_NETWORK_PROMPT_H_

#include <string>
#include <string_view>

#include "policy/policy.h"

namespace stockade {

// The sections of a prompt that say which hosts and databases a guest can reach; empty if none.
std::string DescribeNetwork(const Policy& policy, std::string_view language);

}  // namespace stockade

#endif  // STOCKADE_GATE_NETWORK_PROMPT_H_
