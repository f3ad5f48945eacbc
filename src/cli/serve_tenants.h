#ifndef STOCKADE_CLI_SERVE_TENANTS_H_
#define STOCKADE_CLI_SERVE_TENANTS_H_

#include <string>
#include <vector>

#include "base/result.h"
#include "cli/serve_command.h"
#include "server/tenant.h"

namespace stockade {

// Those of --tenants or, without it, the one whose key is the operator's.
Result<std::vector<server::TenantSettings>> LoadTenants(const ServeOptions& options,
                                                        const std::string& operator_key);

}  // namespace stockade

#endif  // STOCKADE_CLI_SERVE_TENANTS_H_
