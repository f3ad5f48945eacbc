#include "server/route.h"

#include <algorithm>
#include <utility>

namespace stockade::server {

Lease& Call::Use(const std::shared_ptr<Lease>& used) const {
  exchange.Hold(used->Use());
  return *used;
}

std::shared_ptr<Lease> Call::FindNamed(std::string_view protocol) const {
  return site.leases.FindKept(*tenant, protocol, "box/" + box);
}

Status Call::CheckNamedHasNotEnded(std::string_view protocol) const {
  return site.leases.TakeEnding(*tenant, protocol, "box/" + box);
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

Task<Result<std::string>> Call::ReadJsonText() const {
  constexpr size_t kBytesPerNode = 80;
  STOCKADE_CO_TRY(std::string text, co_await ReadBody());
  if (tenant == nullptr) co_return text;
  const size_t most_nodes = std::ranges::count_if(
      text, [](char letter) { return letter == ',' || letter == '[' || letter == '{'; });
  STOCKADE_CO_TRY(const auto held,
                  tenant->bytes.Take(std::min(most_nodes, Json::kMaxNodes) * kBytesPerNode));
  exchange.Hold(held);
  co_return text;
}

}  // namespace stockade::server
