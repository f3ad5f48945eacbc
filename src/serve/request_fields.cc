#include "serve/request_fields.h"

#include <algorithm>
#include <chrono>

#include "base/text.h"
#include "wire/mount_points.h"

namespace stockade {

Result<std::optional<Duration>> ReadTimeout(const Json& seconds) {
  constexpr double kYear = 365.0 * 24 * 3600;
  if (seconds.is_null()) return std::nullopt;
  const double number =
      seconds.real() != nullptr ? *seconds.real() : static_cast<double>(seconds.IntegerOr(0));
  if (number <= 0) {
    return Failure{ErrorCode::kInvalid, "the timeout must be a number of seconds above zero"};
  }
  return std::chrono::round<Duration>(std::chrono::duration<double>(std::min(number, kYear)));
}

Result<GuestPath> ReadGuestPath(std::string_view path) {
  return GuestPath::Parse(path.starts_with('/') ? std::string(path)
                                                : Concat(kWorkspaceFolder, "/", path));
}

}  // namespace stockade
