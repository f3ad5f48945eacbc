#include "egress/upstream.h"

#include <utility>

#include "base/waiting.h"

namespace stockade {
namespace {

// Shorter than most servers wait, so that few close a link just as it is used.
constexpr Duration kIdleLimit = std::chrono::seconds(4);
constexpr size_t kMaxIdle = 32;

}  // namespace

Task<Result<Upstream::Link>> Upstream::OpenTunnel(ConnectionGrant& grant) {
  const UpstreamProxy* proxy = gate_.policy().ProxyFor(grant.endpoint(), false);
  if (proxy == nullptr) {
    STOCKADE_CO_TRY(std::unique_ptr<Stream> stream, co_await network_.Connect(gate_, grant));
    co_return std::make_unique<BufferedStream>(std::move(stream));
  }
  STOCKADE_CO_CHECK(CheckForProxy(grant));
  co_return co_await connector_.OpenTunnel(*proxy, grant.endpoint());
}

Task<Result<Upstream::Link>> Upstream::OpenForRequests(ConnectionGrant& grant, bool tls) {
  if (tls) {
    STOCKADE_CO_TRY(Link link, co_await OpenTunnel(grant));
    co_return co_await connector_.Secure(std::move(link), grant.endpoint().host);
  }
  if (const UpstreamProxy* proxy = PlainProxy(grant.endpoint(), tls)) {
    STOCKADE_CO_CHECK(CheckForProxy(grant));
    co_return co_await connector_.OpenProxy(*proxy);
  }
  STOCKADE_CO_TRY(std::unique_ptr<Stream> stream, co_await network_.Connect(gate_, grant));
  co_return std::make_unique<BufferedStream>(std::move(stream));
}

const UpstreamProxy* Upstream::PlainProxy(const Endpoint& endpoint, bool tls) const {
  return tls ? nullptr : gate_.policy().ProxyFor(endpoint, true);
}

// The proxy looks names up: behind one, this host often cannot.
Status Upstream::CheckForProxy(ConnectionGrant& grant) {
  const std::optional<IpAddress>& address = grant.endpoint().host.address();
  return address ? network_.Check(gate_, grant, *address) : Status();
}

Upstream::Idle::Idle(Endpoint its_endpoint, bool its_tls, Link its_link)
    : endpoint(std::move(its_endpoint)),
      tls(its_tls),
      expiry(Clock().Now() + kIdleLimit),
      link(std::move(its_link)),
      disturbed(link->Fill()) {
  disturbed->Start([] {});
}

Upstream::Idle::~Idle() {
  disturbed.reset();
  if (link) Retire(std::move(link));
}

void Upstream::Retire(Link link) {
  // Nothing waits for it. If it cannot finish at once, it is reset after all.
  link->Finish().Start([] {});
}

void Upstream::Keep(const Endpoint& endpoint, bool tls, Link link) {
  if (!link->buffered().empty()) return;
  if (idle_.size() == kMaxIdle) idle_.pop_front();
  idle_.emplace_back(endpoint, tls, std::move(link));
  if (idle_.size() == 1) DropExpired();
}

Upstream::Link Upstream::Reuse(const ConnectionGrant& grant, bool tls) {
  for (auto at = idle_.end(); at != idle_.begin();) {
    --at;
    if (at->endpoint != grant.endpoint() || at->tls != tls || at->disturbed->done()) continue;
    Link link = std::move(at->link);
    idle_.erase(at);
    return link;
  }
  return nullptr;
}

void Upstream::DropExpired() {
  const Instant now = Clock().Now();
  idle_.remove_if([now](const Idle& idle) { return idle.expiry <= now; });
  if (!idle_.empty()) expiry_.Set(idle_.front().expiry - now, [this] { DropExpired(); });
}

}  // namespace stockade
