// The entries of environment.packages.
#ifndef STOCKADE_POLICY_REQUIREMENT_H_
#define STOCKADE_POLICY_REQUIREMENT_H_

#include <string>
#include <vector>

#include "base/result.h"

namespace stockade {

// Accepts a project's name, with extras, versions and a marker, and nothing that pip would take for
// a URL, a path or an option. Returns them sorted and spelt one way, so that lists which mean the
// same are equal.
Result<std::vector<std::string>> ParseRequirements(const std::vector<std::string>& written);

}  // namespace stockade

#endif  // STOCKADE_POLICY_REQUIREMENT_H_
