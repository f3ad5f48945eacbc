#ifndef STOCKADE_CLI_LENIENT_SURROUNDINGS_H_
#define STOCKADE_CLI_LENIENT_SURROUNDINGS_H_

#include "base/json.h"
#include "gate/host_surroundings.h"

namespace stockade {

// For commands that make no sandbox.
// What this machine lacks is no error, as the policy may be meant for another.
class LenientSurroundings final : public HostSurroundings {
 public:
  explicit LenientSurroundings(Json::Array& warnings) : warnings_(warnings) {}

  bool Excuse(const Failure& lack) const override {
    warnings_.emplace_back(lack.message);
    return true;
  }

 private:
  Json::Array& warnings_;
};

}  // namespace stockade

#endif  // STOCKADE_CLI_LENIENT_SURROUNDINGS_H_
