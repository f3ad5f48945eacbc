// What SWE-ReX's routes share: the sandbox that a request names, and the form of a failure.
#ifndef STOCKADE_SERVER_SWEREX_RUNTIME_H_
#define STOCKADE_SERVER_SWEREX_RUNTIME_H_

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "server/route.h"
#include "server/swerex/shell.h"

namespace stockade::server::swerex {

inline constexpr std::string_view kProtocol = "swerex";

struct Runtime final : Lease::State {
  std::map<std::string, std::shared_ptr<Shell>> sessions;
};

// Opens the sandbox if there is none.
Task<Result<Lease*>> UseRuntime(const Call& call);

// The client imports and calls the class, so its path is always a literal of ours.
Reply Raise(const char* class_path, std::string_view message, Json extra = Json::Object());

}  // namespace stockade::server::swerex

#endif  // STOCKADE_SERVER_SWEREX_RUNTIME_H_
