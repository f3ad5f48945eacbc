#include "base/result.h"

#include <cerrno>
#include <system_error>

#include "base/text.h"

namespace stockade {

std::string_view NameOf(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalid:
      return "invalid";
    case ErrorCode::kPolicy:
      return "policy";
    case ErrorCode::kTierUnavailable:
      return "tier_unavailable";
    case ErrorCode::kClosed:
      return "closed";
    case ErrorCode::kAudit:
      return "audit";
    case ErrorCode::kInternal:
    case ErrorCode::kProtocol:
    case ErrorCode::kNetwork:
    case ErrorCode::kDenied:
      break;
  }
  return "internal";
}

Failure ErrnoFailure(ErrorCode code, std::string_view what) {
  const int number = errno;
  return {code, Concat(what, ": ", std::generic_category().message(number))};
}

}  // namespace stockade
