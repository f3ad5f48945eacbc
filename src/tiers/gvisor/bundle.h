// What runsc finds in its jail: an OCI bundle around the guest's root, and little else.
#ifndef STOCKADE_TIERS_GVISOR_BUNDLE_H_
#define STOCKADE_TIERS_GVISOR_BUNDLE_H_

#include <string>
#include <vector>

#include "jail/spec.h"

namespace stockade {

// Sets the spec's program, arguments and steps. `root` is the guest's, as PlanRoot gives it, and
// `runsc` the host's path of that program, without links.
void PlanBundle(const std::string& runsc, std::vector<jail::Step> root, bool trace,
                jail::Spec& spec);

}  // namespace stockade

#endif  // STOCKADE_TIERS_GVISOR_BUNDLE_H_
