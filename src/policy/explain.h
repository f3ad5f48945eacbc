// What a policy means, with its defaults filled in.
#ifndef STOCKADE_POLICY_EXPLAIN_H_
#define STOCKADE_POLICY_EXPLAIN_H_

#include <string>

#include "base/json.h"
#include "policy/policy.h"

namespace stockade {

// For a person. Safe to print on a terminal.
std::string Explain(const Policy& policy);

// The same for a program: sizes in bytes, durations in seconds.
Json Summarise(const Policy& policy);

}  // namespace stockade

#endif  // STOCKADE_POLICY_EXPLAIN_H_
