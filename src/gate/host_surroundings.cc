#include "gate/host_surroundings.h"

#include <cstdlib>

#include "base/fd.h"

namespace stockade {

std::optional<std::string> HostSurroundings::Variable(const std::string& name) const {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

Result<std::string> HostSurroundings::Read(const std::string& path) const {
  return ReadFile(path, size_t{4} << 20U);
}

Result<std::string> HostSurroundings::Ask(const std::vector<std::string>& command) const {
  return Surroundings::Ask(command);
}

}  // namespace stockade
