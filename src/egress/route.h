#ifndef STOCKADE_EGRESS_ROUTE_H_
#define STOCKADE_EGRESS_ROUTE_H_

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/waiting.h"
#include "gate/network_gate.h"

namespace stockade {

// Denies bytes that make no sense, or that come too slowly, as `fault` says. The failure is
// kInvalid, unless the log could not be written.
Failure DenyMalformed(NetworkGate& gate, std::string_view target, const Failure& fault);

// Leave to talk to one endpoint, until a mark takes it away.
class Route {
 public:
  static Result<std::unique_ptr<Route>> Admit(EventLoop& loop, NetworkGate& gate,
                                              const Endpoint& endpoint);
  Route(EventLoop& loop, NetworkGate& gate, ConnectionGrant grant);
  Route(const Route&) = delete;
  Route& operator=(const Route&) = delete;

  ConnectionGrant& grant() { return grant_; }
  const Endpoint& endpoint() const { return grant_.endpoint(); }
  bool forbidden() const { return forbidden_.has_value(); }

  // Cancels the work when a mark forbids the route, and notes its failure for the log. One at a
  // time.
  Task<Status> Guard(Task<Status> work);

  // Denies a Host header or a TLS server name that leads elsewhere. `what` says which it is.
  Status CheckClaim(std::string_view what, std::string_view authority);
  Failure Deny(std::string_view rule, std::string_view reason);

  // The name of a rule that limits the methods or paths here, if there is one.
  std::optional<std::string> NarrowingRule() const;

 private:
  Task<Status> UntilForbidden();

  EventLoop& loop_;
  NetworkGate& gate_;
  Signal marked_;
  std::optional<Failure> forbidden_;
  ConnectionGrant grant_;
};

}  // namespace stockade

#endif  // STOCKADE_EGRESS_ROUTE_H_
