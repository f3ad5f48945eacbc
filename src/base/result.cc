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
    case ErrorCode::kDenied:
      return "denied";
    case ErrorCode::kBusy:
      return "busy";
    case ErrorCode::kStopping:
      return "stopping";
    case ErrorCode::kUnauthorized:
      return "unauthorized";
    case ErrorCode::kNotFound:
      return "not_found";
    case ErrorCode::kExists:
      return "exists";
    case ErrorCode::kUnsupported:
      return "unsupported";
    case ErrorCode::kTooLarge:
      return "too_large";
    case ErrorCode::kNoSpace:
      return "no_space";
    case ErrorCode::kTimeout:
      return "timeout";
    case ErrorCode::kInternal:
    case ErrorCode::kProtocol:
    case ErrorCode::kNetwork:
      break;
  }
  return "internal";
}

Failure ErrnoFailure(ErrorCode code, std::string_view what) {
  const int number = errno;
  return {code, Concat(what, ": ", std::generic_category().message(number))};
}

}  // namespace stockade
