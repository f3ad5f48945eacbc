#ifndef STOCKADE_SERVER_NATIVE_NATIVE_H_
#define STOCKADE_SERVER_NATIVE_NATIVE_H_

#include "server/route.h"

namespace stockade::server {

inline constexpr std::string_view kNativeProtocol = "rest";

// The sandbox that the path's first star names. Only those of POST /v1/sandboxes can be worked in;
// any of the caller's can be watched and ended. Another tenant's is not found.
Result<Sandbox*> UseOwnSandbox(Call& call);
Result<std::shared_ptr<Lease>> FindVisible(Call& call);

}  // namespace stockade::server

#endif  // STOCKADE_SERVER_NATIVE_NATIVE_H_
