// What the protocols' requests have in common. Failures are kInvalid.
#ifndef STOCKADE_SERVE_REQUEST_FIELDS_H_
#define STOCKADE_SERVE_REQUEST_FIELDS_H_

#include <optional>
#include <string_view>

#include "base/clock.h"
#include "base/guest_path.h"
#include "base/json.h"
#include "base/result.h"

namespace stockade {

// Null is no time-out of the caller's own.
Result<std::optional<Duration>> ReadTimeout(const Json& seconds);
// A relative path starts at /workspace.
Result<GuestPath> ReadGuestPath(std::string_view path);

}  // namespace stockade

#endif  // STOCKADE_SERVE_REQUEST_FIELDS_H_
