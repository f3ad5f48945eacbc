// All that parsing a policy may learn about the machine that it is on.
#ifndef STOCKADE_POLICY_SURROUNDINGS_H_
#define STOCKADE_POLICY_SURROUNDINGS_H_

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

namespace stockade {

// This one knows nothing. The real one is in gate/host_surroundings.h.
class Surroundings {
 public:
  virtual ~Surroundings() = default;

  // Of the supervisor's environment.
  virtual std::optional<std::string> Variable(const std::string& /*name*/) const { return {}; }
  virtual Result<std::string> Read(const std::string& /*path*/) const {
    return Failure{ErrorCode::kPolicy, "no file can be read here"};
  }
  // What a program prints, if it succeeds. The failure holds none of its output.
  virtual Result<std::string> Ask(const std::vector<std::string>& /*command*/) const {
    return Failure{ErrorCode::kPolicy, "no program can be run here"};
  }
  // Whether to go on without a secret or a client that this machine lacks. The policy is then fit
  // only to be explained.
  virtual bool Excuse(const Failure& /*lack*/) const { return false; }
};

}  // namespace stockade

#endif  // STOCKADE_POLICY_SURROUNDINGS_H_
