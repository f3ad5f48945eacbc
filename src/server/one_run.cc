#include "server/one_run.h"

#include <utility>

namespace stockade::server {

Task<Result<std::unique_ptr<OneRun>>> OneRun::Open(Call& call, std::string_view protocol,
                                                   std::string description) {
  auto run = std::make_unique<OneRun>();
  auto waiting = call.site.admission.Await(
      *call.tenant, [self = run.get()] { return self->lease_ && self->sandbox().AwaitsOwner(); });
  STOCKADE_CO_TRY(run->ticket_, co_await waiting);
  auto opening = call.site.leases.Open(
      *call.tenant,
      {.protocol = protocol, .description = std::move(description), .has_ticket = true});
  STOCKADE_CO_TRY(run->lease_, co_await opening);
  run->use_ = run->lease_->Use();
  co_return std::move(run);
}

}  // namespace stockade::server
