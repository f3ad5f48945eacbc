#ifndef STOCKADE_EGRESS_PROXY_H_
#define STOCKADE_EGRESS_PROXY_H_

#include <memory>
#include <string_view>

#include "egress/context.h"

namespace stockade {

// The target of a denial that comes before the guest has named one.
constexpr std::string_view kProxyTarget = "the proxy";

// Serves a guest that speaks to an HTTP proxy: requests with whole URLs, and CONNECT.
Task<Status> ServeProxyRequests(EgressContext& context, std::unique_ptr<BufferedStream> guest);

}  // namespace stockade

#endif  // STOCKADE_EGRESS_PROXY_H_
