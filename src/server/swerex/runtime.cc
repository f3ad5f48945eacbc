#include "server/swerex/runtime.h"

#include <utility>

namespace stockade::server::swerex {

Task<Result<Lease*>> UseRuntime(const Call& call) {
  // An agent must not go on in an empty sandbox as if it were its own.
  if (!call.FindNamed(kProtocol)) STOCKADE_CO_CHECK(call.CheckNamedHasNotEnded(kProtocol));
  auto finding =
      call.UseNamed(kProtocol, DescribeSandbox(Json::Object{{"tiers", call.tenant->LinuxTiers()}}),
                    [](Lease& made) { made.MakeState<Runtime>(); });
  co_return co_await finding;
}

Reply Raise(const char* class_path, std::string_view message, Json extra) {
  const Json raised = Json::Object{{"message", message},
                                   {"class_path", class_path},
                                   {"traceback", ""},
                                   {"extra_info", std::move(extra)}};
  return JsonReply(Json::Object{{"swerexception", raised}}, 511);
}

}  // namespace stockade::server::swerex
