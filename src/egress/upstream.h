#ifndef STOCKADE_EGRESS_UPSTREAM_H_
#define STOCKADE_EGRESS_UPSTREAM_H_

#include <list>
#include <memory>
#include <optional>

#include "base/event_loop.h"
#include "egress/connector.h"
#include "gate/network_gate.h"

namespace stockade {

// One sandbox's connections to servers: direct or through the upstream proxy, new or kept.
class Upstream {
 public:
  using Link = Connector::Link;

  Upstream(EventLoop& loop, Network& network, NetworkGate& gate)
      : loop_(loop), network_(network), gate_(gate) {}

  // Carries any bytes to the grant's endpoint.
  Task<Result<Link>> OpenTunnel(ConnectionGrant& grant);
  // Carries requests: over verified TLS, or in the clear, and then perhaps to PlainProxy().
  Task<Result<Link>> OpenForRequests(ConnectionGrant& grant, bool tls);
  const UpstreamProxy* PlainProxy(const Endpoint& endpoint, bool tls) const;

  // For a few seconds, a link that stands between two requests can be had again. Null if none can.
  void Keep(const Endpoint& endpoint, bool tls, Link link);
  Link Reuse(const ConnectionGrant& grant, bool tls);
  // Closes a link that has done its work, so that the server sees no reset.
  static void Retire(Link link);

 private:
  struct Idle {
    Idle(Endpoint its_endpoint, bool its_tls, Link its_link);
    ~Idle();

    Endpoint endpoint;
    bool tls;
    Instant expiry;
    Link link;
    // Ends if the server closes the link, or speaks out of turn.
    std::optional<Task<Result<bool>>> disturbed;
  };

  Status CheckForProxy(ConnectionGrant& grant);
  void DropExpired();

  EventLoop& loop_;
  Network& network_;
  NetworkGate& gate_;
  Connector connector_{loop_, network_, gate_.policy()};
  std::list<Idle> idle_;  // The oldest first.
  Timer expiry_{loop_};
};

}  // namespace stockade

#endif  // STOCKADE_EGRESS_UPSTREAM_H_
