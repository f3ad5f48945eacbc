#include "server/swerex/complete.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace stockade::server::swerex {

Task<Result<Completed>> Complete(Sandbox& sandbox, Json request) {
  STOCKADE_CO_TRY(const auto process, co_await GuestProcess::Start(sandbox, std::move(request)));
  STOCKADE_CO_CHECK(co_await process->Write("", /*end=*/true));
  Completed completed;
  size_t room = sandbox.profile()->policy.limits.output.value.bytes;
  size_t dropped = 0;
  while (true) {
    STOCKADE_CO_TRY(const GuestProcess::Output piece, co_await process->Read());
    if (piece.bytes.empty()) break;
    const size_t kept = std::min(room, piece.bytes.size());
    completed.output.at(piece.is_error ? 1 : 0).append(piece.bytes, 0, kept);
    room -= kept;
    dropped += piece.bytes.size() - kept;
  }
  if (dropped > 0)
    completed.output[1] += Concat("\n[", dropped, " bytes of output were left out]\n");
  STOCKADE_CO_TRY(completed.exit_code, co_await process->Wait());
  co_return completed;
}

Task<Result<Completed>> CompleteCommand(Sandbox& sandbox, std::vector<std::string> argv) {
  return Complete(sandbox, Json::Object{{"argv", Json::Array(argv.begin(), argv.end())}});
}

}  // namespace stockade::server::swerex
