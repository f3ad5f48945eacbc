#ifndef STOCKADE_POLICY_NETWORK_SURPRISES_H_
#define STOCKADE_POLICY_NETWORK_SURPRISES_H_

#include <string>
#include <vector>

#include "policy/network.h"

namespace stockade {

// Where a valid policy is likely to do other than its author meant.
std::vector<std::string> FindSurprises(const NetworkPolicy& policy);

}  // namespace stockade

#endif  // STOCKADE_POLICY_NETWORK_SURPRISES_H_
