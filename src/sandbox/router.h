// Decides, before a run, whether a sandbox has to move to a later tier of its policy.
#ifndef STOCKADE_SANDBOX_ROUTER_H_
#define STOCKADE_SANDBOX_ROUTER_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "sandbox/launcher.h"
#include "sandbox/needs.h"
#include "sandbox/profile.h"

namespace stockade {

struct Destination {
  Launcher* launcher = nullptr;  // Null to stay.
  std::shared_ptr<const Abilities> abilities;
  std::string reason;     // What the sandbox's tier lacks, such as "pandas".
  bool optional = false;  // If that tier is unavailable, the code can run where it is.
};

// `tiers` are the sandbox's own and then the later ones. It goes to the first that has something
// which is needed and which its own lacks. `done` comes from the event loop.
void Route(std::vector<Launcher*> tiers, std::shared_ptr<const Profile> profile, Needs needs,
           std::function<void(Result<Destination>)> done);

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_ROUTER_H_
