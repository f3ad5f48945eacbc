#ifndef STOCKADE_SANDBOX_SERVER_PROGRAMS_H_
#define STOCKADE_SANDBOX_SERVER_PROGRAMS_H_

#include <string>
#include <vector>

#include "policy/policy.h"

namespace stockade {

// The host's paths that decide what runs when one of the policy's MCP servers starts. No guest may
// change them.
std::vector<std::string> ServerPrograms(const Policy& policy);

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_SERVER_PROGRAMS_H_
