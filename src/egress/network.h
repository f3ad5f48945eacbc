// The supervisor's way to other hosts. Each way in needs a grant, or a part of the policy.
#ifndef STOCKADE_EGRESS_NETWORK_H_
#define STOCKADE_EGRESS_NETWORK_H_

#include <map>
#include <memory>
#include <string>

#include "base/event_loop.h"
#include "egress/dialer.h"
#include "egress/helper_thread.h"
#include "egress/resolver.h"
#include "egress/stream.h"
#include "egress/tls.h"

namespace stockade {

class ConnectionGrant;
class NetworkGate;
class SessionGrant;
struct Endpoint;
struct McpServer;
struct NetworkPolicy;
struct UpstreamProxy;

// One serves all sandboxes, and making it costs next to nothing. Lookups and dialling have time
// limits of their own. No failure names an address or a host, since a database's may be secret.
class Network {
 public:
  explicit Network(EventLoop& loop);
  Network(EventLoop& loop, std::unique_ptr<Resolver> resolver, std::unique_ptr<Dialer> dialer);

  // Looks the name up once, has the gate judge every answer, and dials one of those very answers.
  Task<Result<std::unique_ptr<Stream>>> Connect(NetworkGate& gate, ConnectionGrant& grant);
  // The policy's author chose these servers, so their addresses are not judged. None starts TLS.
  Task<Result<std::unique_ptr<Stream>>> Connect(const SessionGrant& session);
  Task<Result<std::unique_ptr<Stream>>> Connect(const UpstreamProxy& proxy);
  Task<Result<std::unique_ptr<Stream>>> Connect(const McpServer& server);

  // For an address that another will dial.
  Status Check(NetworkGate& gate, ConnectionGrant& grant, const IpAddress& address);

  // The host's authorities and the company's, for ConnectTls.
  Result<TlsContext> Trust(const NetworkPolicy& policy);

  HelperThread& helper() { return helper_; }

 private:
  Task<Result<Addresses>> Resolve(const Endpoint& endpoint, const void* asker);
  Task<Result<std::unique_ptr<Stream>>> DialAny(Addresses addresses, uint16_t port);
  Task<Result<std::unique_ptr<Stream>>> DialTrusted(const Endpoint& endpoint);

  EventLoop& loop_;
  std::unique_ptr<Resolver> resolver_;
  std::unique_ptr<Dialer> dialer_;
  std::map<std::string, TlsContext> trust_;  // By the company's certificates.
  HelperThread helper_{loop_};
};

// The certificates in the policy's authority files, as PEM, without whatever else the files hold.
Result<std::string> CompanyAuthorities(const NetworkPolicy& policy);

}  // namespace stockade

#endif  // STOCKADE_EGRESS_NETWORK_H_
