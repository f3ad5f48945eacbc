#ifndef STOCKADE_POLICY_WRITE_TOML_H_
#define STOCKADE_POLICY_WRITE_TOML_H_

#include <string>

#include "base/json.h"

namespace stockade {

// A policy's document, laid out as people write one. It holds no null and no control character.
std::string WriteToml(const Json& document);

}  // namespace stockade

#endif  // STOCKADE_POLICY_WRITE_TOML_H_
