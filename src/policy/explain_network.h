// What a policy's network and databases mean. Nothing here shows a secret or a database's URL.
#ifndef STOCKADE_POLICY_EXPLAIN_NETWORK_H_
#define STOCKADE_POLICY_EXPLAIN_NETWORK_H_

#include <string>
#include <vector>

#include "base/json.h"
#include "policy/network.h"

namespace stockade {

// Lines for a person, not yet escaped for a terminal.
std::vector<std::string> ExplainNetwork(const NetworkPolicy& policy);

Json SummariseNetwork(const NetworkPolicy& policy);
Json SummariseDatabases(const NetworkPolicy& policy);

}  // namespace stockade

#endif  // STOCKADE_POLICY_EXPLAIN_NETWORK_H_
