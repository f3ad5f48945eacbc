#ifndef STOCKADE_POLICY_PARSE_NETWORK_H_
#define STOCKADE_POLICY_PARSE_NETWORK_H_

#include "base/result.h"
#include "policy/node.h"
#include "policy/policy.h"

namespace stockade {

// Reads [network], [databases], [secrets] and --allow into `network` and `secret_files`.
Status ParseNetwork(const Node& root, const PolicySource& source, const Surroundings& surroundings,
                    Policy& policy);

}  // namespace stockade

#endif  // STOCKADE_POLICY_PARSE_NETWORK_H_
