#include "egress/upstream.h"

#include <utility>

#include "base/text.h"
#include "base/waiting.h"
#include "egress/http_reader.h"

namespace stockade {
namespace {

constexpr Duration kHandshakeLimit = std::chrono::seconds(30);
// Shorter than most servers wait, so that few close a link just as it is used.
constexpr Duration kIdleLimit = std::chrono::seconds(4);
constexpr size_t kMaxIdle = 32;

Failure AtProxy(const Failure& failure) {
  return {ErrorCode::kNetwork, "the upstream proxy: " + failure.message};
}

}  // namespace

Task<Status> AskForTunnel(BufferedStream& link, const UpstreamProxy& proxy, std::string target) {
  HttpHeaders headers;
  headers.emplace_back("Host", target);
  if (!proxy.authorization.empty())
    headers.emplace_back("Proxy-Authorization", proxy.authorization);
  const std::string request = WriteHead(Concat("CONNECT ", target, " HTTP/1.1"), headers);
  STOCKADE_CO_CHECK(co_await link.Write(request));
  HttpReader reader(link);
  STOCKADE_CO_TRY(const HttpHead reply, co_await reader.ReadReply(true));
  if (reply.status / 100 == 2) co_return Status();
  co_return Failure{ErrorCode::kNetwork, Concat("it refused, with status ", reply.status)};
}

Task<Result<Upstream::Link>> Upstream::OpenTunnel(ConnectionGrant& grant) {
  const UpstreamProxy* proxy = gate_.policy().ProxyFor(grant.endpoint(), false);
  if (proxy == nullptr) {
    STOCKADE_CO_TRY(std::unique_ptr<Stream> stream, co_await network_.Connect(gate_, grant));
    co_return std::make_unique<BufferedStream>(std::move(stream));
  }
  STOCKADE_CO_TRY(Link link, co_await OpenProxy(grant, *proxy));
  const Status opened = co_await Within(loop_, kHandshakeLimit, "connecting",
                                        AskForTunnel(*link, *proxy, grant.endpoint().ToString()));
  if (!opened.ok()) co_return AtProxy(opened.failure());
  co_return link;
}

Task<Result<Upstream::Link>> Upstream::OpenForRequests(ConnectionGrant& grant, bool tls) {
  if (tls) {
    STOCKADE_CO_TRY(Link link, co_await OpenTunnel(grant));
    co_return co_await Secure(std::move(link), grant.endpoint().host);
  }
  if (const UpstreamProxy* proxy = PlainProxy(grant.endpoint(), tls)) {
    co_return co_await OpenProxy(grant, *proxy);
  }
  STOCKADE_CO_TRY(std::unique_ptr<Stream> stream, co_await network_.Connect(gate_, grant));
  co_return std::make_unique<BufferedStream>(std::move(stream));
}

const UpstreamProxy* Upstream::PlainProxy(const Endpoint& endpoint, bool tls) const {
  return tls ? nullptr : gate_.policy().ProxyFor(endpoint, true);
}

Task<Result<Upstream::Link>> Upstream::OpenProxy(ConnectionGrant& grant,
                                                 const UpstreamProxy& proxy) {
  // The proxy looks names up: behind one, this host often cannot.
  if (const std::optional<IpAddress>& address = grant.endpoint().host.address()) {
    STOCKADE_CO_CHECK(network_.Check(gate_, grant, *address));
  }
  Result<std::unique_ptr<Stream>> stream = co_await network_.Connect(proxy);
  if (!stream.ok()) co_return AtProxy(stream.failure());
  if (!proxy.tls) co_return std::make_unique<BufferedStream>(*std::move(stream));
  Result<Link> link = co_await Secure(*std::move(stream), proxy.server.host);
  if (!link.ok()) co_return AtProxy(link.failure());
  co_return link;
}

Task<Result<Upstream::Link>> Upstream::Secure(std::unique_ptr<Stream> stream, const Host& host) {
  if (!trust_) {
    STOCKADE_CO_TRY(trust_, network_.Trust(gate_.policy()));
  }
  STOCKADE_CO_TRY(stream, co_await Within(loop_, kHandshakeLimit, "the TLS handshake",
                                          ConnectTls(std::move(stream), trust_, host.text())));
  co_return std::make_unique<BufferedStream>(std::move(stream));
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
