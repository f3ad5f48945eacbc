// The machine that the supervisor runs on, as a policy sees it.
#ifndef STOCKADE_GATE_HOST_SURROUNDINGS_H_
#define STOCKADE_GATE_HOST_SURROUNDINGS_H_

#include <optional>
#include <string>
#include <vector>

#include "policy/surroundings.h"

namespace stockade {

class HostSurroundings : public Surroundings {
 public:
  std::optional<std::string> Variable(const std::string& name) const override;
  Result<std::string> Read(const std::string& path) const override;
  // Blocks until the program ends, for at most half a minute.
  Result<std::string> Ask(const std::vector<std::string>& command) const override;
};

}  // namespace stockade

#endif  // STOCKADE_GATE_HOST_SURROUNDINGS_H_
