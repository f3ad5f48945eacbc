#include "server/route.h"

#include <utility>

namespace stockade::server {

Lease& Call::Use(const std::shared_ptr<Lease>& used) const {
  exchange.Hold(used->Use());
  return *used;
}

std::shared_ptr<Lease> Call::FindNamed(std::string_view protocol) const {
  return site.leases.FindKept(*tenant, protocol, "box/" + box);
}

Task<Result<Lease*>> Call::UseNamed(std::string_view protocol, std::string description,
                                    std::function<void(Lease&)> prepare) const {
  if (!FindNamed(protocol)) {
    auto opening = site.leases.Open(*tenant, {protocol, std::move(description)});
    STOCKADE_CO_TRY(const std::shared_ptr<Lease> made, co_await opening);
    // Another request may have opened one meanwhile.
    if (!FindNamed(protocol)) {
      prepare(*made);
      site.leases.Keep(made, "box/" + box);
    }
  }
  co_return &Use(FindNamed(protocol));
}

Task<Result<std::string>> Call::ReadBody() const {
  constexpr size_t kWithoutTenant = 4096;
  if (tenant == nullptr) return exchange.ReadBody(kWithoutTenant, [](size_t) { return Status(); });
  const auto held = std::make_shared<Quota::Share>(tenant->bytes);
  exchange.Hold(held);
  return exchange.ReadBody(tenant->quotas.body.bytes,
                           [held](size_t size) { return held->Resize(size); });
}

}  // namespace stockade::server
