#ifndef STOCKADE_EGRESS_CONNECTOR_H_
#define STOCKADE_EGRESS_CONNECTOR_H_

#include <memory>

#include "base/event_loop.h"
#include "egress/buffered_stream.h"
#include "egress/network.h"
#include "policy/network.h"

namespace stockade {

// The steps between dialling and a request: the company's proxy, and TLS. It judges no destination.
class Connector {
 public:
  using Link = std::unique_ptr<BufferedStream>;

  // All must outlive it.
  Connector(EventLoop& loop, Network& network, const NetworkPolicy& policy)
      : loop_(loop), network_(network), policy_(policy) {}

  Task<Result<Link>> OpenProxy(const UpstreamProxy& proxy);
  Task<Result<Link>> OpenTunnel(const UpstreamProxy& proxy, const Endpoint& target);
  // Verifies the server by the host's authorities and the company's.
  Task<Result<Link>> Secure(std::unique_ptr<Stream> stream, const Host& host);

 private:
  EventLoop& loop_;
  Network& network_;
  const NetworkPolicy& policy_;
  TlsContext trust_;
};

}  // namespace stockade

#endif  // STOCKADE_EGRESS_CONNECTOR_H_
