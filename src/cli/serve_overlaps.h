#ifndef STOCKADE_CLI_SERVE_OVERLAPS_H_
#define STOCKADE_CLI_SERVE_OVERLAPS_H_

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "server/tenant.h"

namespace stockade {

// A sandbox guards only what its own policy names. So this fails with kPolicy if one tenant's guest
// could change what another's policy mounts or runs, or the file of --tools.
Status CheckOverlaps(const std::vector<server::TenantSettings>& tenants,
                     const std::optional<std::string>& tools);

}  // namespace stockade

#endif  // STOCKADE_CLI_SERVE_OVERLAPS_H_
