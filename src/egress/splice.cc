#include "egress/splice.h"

#include <utility>

namespace stockade {

Task<Status> PumpUp(EgressContext& context, Route& route, Stream& guest, Stream& server) {
  while (true) {
    STOCKADE_CO_TRY(const std::string bytes, co_await guest.Read());
    if (bytes.empty()) co_return co_await server.Finish();
    STOCKADE_CO_CHECK(context.gate.AdmitUpload(route.grant(), bytes.size()));
    const Status written = co_await server.Write(bytes);
    // What the server said before it stopped listening must still reach the guest.
    if (!written.ok()) co_return Status();
  }
}

Task<Status> PumpDown(Route& route, Stream& server, Stream& guest, Redactor redactor) {
  while (true) {
    STOCKADE_CO_TRY(std::string bytes, co_await server.Read());
    if (bytes.empty()) break;
    route.grant().CountDownload(bytes.size());
    if (!redactor.empty()) bytes = redactor.Feed(bytes);
    STOCKADE_CO_CHECK(co_await guest.Write(bytes));
  }
  co_return co_await guest.Finish();
}

Task<Status> Splice(EgressContext& context, Route& route, Stream& guest, Stream& server,
                    Redactor redactor) {
  return Both(context.loop, PumpUp(context, route, guest, server),
              PumpDown(route, server, guest, std::move(redactor)));
}

}  // namespace stockade
