#include "egress/network.h"

#include <algorithm>
#include <list>

#include "base/fd.h"
#include "base/text.h"
#include "base/waiting.h"
#include "gate/network_gate.h"
#include "policy/mcp_server.h"

namespace stockade {
namespace {

using Dialled = Result<std::unique_ptr<Stream>>;

constexpr Duration kLookupLimit = std::chrono::seconds(20);
constexpr Duration kDialLimit = std::chrono::seconds(20);
constexpr Duration kHeadStart = std::chrono::milliseconds(250);
constexpr size_t kMaxDials = 8;
constexpr size_t kMaxTrusts = 16;
constexpr size_t kMaxAuthorityFile = 4 << 20;

Failure BadAuthority(std::string_view why) {
  return {ErrorCode::kPolicy, Concat("network.certificate_authority: ", why)};
}

// The families take turns, so that one that leads nowhere costs a single head start.
Addresses InDiallingOrder(Addresses addresses) {
  for (auto at = addresses.begin(); at != addresses.end(); ++at) {
    const auto other = std::find_if(at + 1, addresses.end(), [at](const IpAddress& address) {
      return address.is_v4() != at->is_v4();
    });
    if (other != addresses.end()) std::rotate(at + 1, other, other + 1);
  }
  addresses.resize(std::min(addresses.size(), kMaxDials));
  return addresses;
}

// "localhost" has two addresses, and a policy that names one of them means that one.
Addresses NamedLoopback(const NetworkPolicy& policy, const Endpoint& endpoint) {
  if (endpoint.host.text() != "localhost") return {};
  Addresses named = {*IpAddress::Parse("127.0.0.1"), *IpAddress::Parse("::1")};
  std::erase_if(named, [&](const IpAddress& address) {
    return !policy.LetsNamesReach(address, endpoint.port);
  });
  return named;
}

// Tries the next address when an attempt fails, or has had its head start.
Task<Dialled> Race(EventLoop& loop, Dialer& dialer, Addresses addresses, uint16_t port) {
  Signal changed(loop);
  Timer timer(loop);
  std::list<Task<Dialled>> attempts;
  while (true) {
    if (attempts.size() < addresses.size()) {
      attempts.push_back(dialer.Dial(addresses[attempts.size()], port));
      attempts.back().Start([&changed] { changed.Notify(); });
      timer.Set(kHeadStart, [&changed] { changed.Notify(); });
    }
    size_t failed = 0;
    for (Task<Dialled>& attempt : attempts) {
      if (attempt.done() && attempt.value().ok()) co_return std::move(attempt.value());
      if (attempt.done()) ++failed;
    }
    if (failed == addresses.size()) co_return attempts.front().value().failure();
    if (failed < attempts.size()) co_await changed.Wait();
  }
}

}  // namespace

Network::Network(EventLoop& loop) : Network(loop, MakeResolver(loop), MakeDialer(loop)) {}

Network::Network(EventLoop& loop, std::unique_ptr<Resolver> resolver,
                 std::unique_ptr<Dialer> dialer)
    : loop_(loop), resolver_(std::move(resolver)), dialer_(std::move(dialer)) {}

Task<Dialled> Network::Connect(NetworkGate& gate, ConnectionGrant& grant) {
  Addresses answers = NamedLoopback(gate.policy(), grant.endpoint());
  if (answers.empty()) {
    STOCKADE_CO_TRY(answers, co_await Resolve(grant.endpoint(), &gate));
  }
  for (const IpAddress& answer : answers) STOCKADE_CO_CHECK(Check(gate, grant, answer));
  co_return co_await DialAny(std::move(answers), grant.endpoint().port);
}

Task<Dialled> Network::Connect(const SessionGrant& session) {
  const DatabaseUrl& url = session.database().url;
  return url.socket.empty() ? DialTrusted(url.server) : DialUnix(loop_, url.socket);
}

Task<Dialled> Network::Connect(const UpstreamProxy& proxy) { return DialTrusted(proxy.server); }

Task<Dialled> Network::Connect(const McpServer& server) { return DialTrusted(server.endpoint); }

Status Network::Check(NetworkGate& gate, ConnectionGrant& grant, const IpAddress& address) {
  STOCKADE_TRY(const Addresses own, dialer_->OwnAddresses());
  STOCKADE_CHECK(gate.AdmitAddress(grant, address, own));
  return {};
}

Result<TlsContext> Network::Trust(const NetworkPolicy& policy) {
  STOCKADE_TRY(const std::string company, CompanyAuthorities(policy));
  if (const auto known = trust_.find(company); known != trust_.end()) return known->second;
  STOCKADE_TRY(TlsContext trust, TrustHostAnd(company));
  if (trust_.size() == kMaxTrusts) trust_.clear();
  trust_.emplace(company, trust);
  return trust;
}

Task<Result<Addresses>> Network::Resolve(const Endpoint& endpoint, const void* asker) {
  if (endpoint.host.address()) co_return Addresses(1, *endpoint.host.address());
  STOCKADE_CO_TRY(Addresses answers,
                  co_await Within(loop_, kLookupLimit, "the lookup",
                                  resolver_->Resolve(endpoint.host.text(), asker)));
  if (answers.empty()) co_return Failure{ErrorCode::kNetwork, "the name has no address"};
  co_return answers;
}

Task<Dialled> Network::DialAny(Addresses addresses, uint16_t port) {
  return Within(loop_, kDialLimit, "connecting",
                Race(loop_, *dialer_, InDiallingOrder(std::move(addresses)), port));
}

Task<Dialled> Network::DialTrusted(const Endpoint& endpoint) {
  STOCKADE_CO_TRY(Addresses answers, co_await Resolve(endpoint, &endpoint));
  co_return co_await DialAny(std::move(answers), endpoint.port);
}

Result<std::string> CompanyAuthorities(const NetworkPolicy& policy) {
  // Guests are given the result, and such a file may hold a private key too.
  constexpr std::string_view kBegin = "-----BEGIN CERTIFICATE-----";
  constexpr std::string_view kEnd = "-----END CERTIFICATE-----";
  std::string pem;
  for (const std::string& path : policy.authority_files) {
    const Result<std::string> read = ReadFile(path, kMaxAuthorityFile);
    if (!read.ok()) return BadAuthority(read.failure().message);
    const std::string& text = *read;
    const size_t before = pem.size();
    for (size_t end = text.find(kEnd); end != std::string::npos; end = text.find(kEnd, end + 1)) {
      const size_t begin = text.rfind(kBegin, end);
      if (begin != std::string::npos) pem += Concat(text.substr(begin, end - begin), kEnd, '\n');
    }
    if (pem.size() == before) return BadAuthority(path + " holds no PEM certificate");
  }
  return pem;
}

}  // namespace stockade
