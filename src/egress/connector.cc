#include "egress/connector.h"

#include <string>
#include <utility>

#include "base/text.h"
#include "base/waiting.h"
#include "egress/http_reader.h"

namespace stockade {
namespace {

constexpr Duration kHandshakeLimit = std::chrono::seconds(30);

Failure AtProxy(const Failure& failure) {
  return {ErrorCode::kNetwork, "the upstream proxy: " + failure.message};
}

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

}  // namespace

Task<Result<Connector::Link>> Connector::OpenProxy(const UpstreamProxy& proxy) {
  Result<std::unique_ptr<Stream>> stream = co_await network_.Connect(proxy);
  if (!stream.ok()) co_return AtProxy(stream.failure());
  if (!proxy.tls) co_return std::make_unique<BufferedStream>(*std::move(stream));
  Result<Link> link = co_await Secure(*std::move(stream), proxy.server.host);
  if (!link.ok()) co_return AtProxy(link.failure());
  co_return link;
}

Task<Result<Connector::Link>> Connector::OpenTunnel(const UpstreamProxy& proxy,
                                                    const Endpoint& target) {
  STOCKADE_CO_TRY(Link link, co_await OpenProxy(proxy));
  const Status opened = co_await Within(loop_, kHandshakeLimit, "connecting",
                                        AskForTunnel(*link, proxy, target.ToString()));
  if (!opened.ok()) co_return AtProxy(opened.failure());
  co_return link;
}

Task<Result<Connector::Link>> Connector::Secure(std::unique_ptr<Stream> stream, const Host& host) {
  if (!trust_) {
    STOCKADE_CO_TRY(trust_, network_.Trust(policy_));
  }
  STOCKADE_CO_TRY(stream, co_await Within(loop_, kHandshakeLimit, "the TLS handshake",
                                          ConnectTls(std::move(stream), trust_, host.text())));
  co_return std::make_unique<BufferedStream>(std::move(stream));
}

}  // namespace stockade
