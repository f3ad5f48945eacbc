// A sandbox's only way to the network. Every byte that it is given comes from a hostile guest.
#ifndef STOCKADE_EGRESS_EGRESS_H_
#define STOCKADE_EGRESS_EGRESS_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "base/event_loop.h"
#include "base/result.h"
#include "base/task.h"
#include "egress/stream.h"

namespace stockade {

class Network;      // In egress/network.h: the resolver, the dialer and the trusted authorities.
class NetworkGate;  // In gate/network_gate.h.
struct EgressContext;

struct EgressLimits {
  size_t connections = 256;                     // Open at once, with fetches and databases.
  size_t fetch_body = 64 << 20;                 // One reply.
  size_t fetch_bodies = 256 << 20;              // All replies that are being gathered.
  Duration opening = std::chrono::seconds(30);  // For a request's head, or a TLS handshake.
  Duration idle = std::chrono::minutes(2);      // Between requests, and within a request's body.
  Duration reply = std::chrono::minutes(10);    // From a request's end to its reply's head.
};

// Making one costs next to nothing. It must outlive its tasks, and its arguments must outlive it.
class Egress {
 public:
  Egress(EventLoop& loop, Network& network, NetworkGate& gate, const EgressLimits& limits = {});
  ~Egress();

  // Each serves one connection to its end. Denials and failures are logged through the gate, and
  // told to the guest in its own protocol.

  // The guest speaks to an HTTP proxy.
  Task<Status> ServeProxy(std::unique_ptr<Stream> guest);
  // The guest believes that it has reached this name or address itself.
  Task<Status> ServeDirect(std::string host, uint16_t port, std::unique_ptr<Stream> guest);
  // The guest speaks to PostgreSQL.
  Task<Status> ServeDatabase(std::string name, std::unique_ptr<Stream> guest);

  // From the head and body of a Fetch message to those of Fetched (docs/protocols.md).
  struct Parcel {
    std::string head;
    std::string body;
  };
  Task<Parcel> Fetch(Parcel request);

  // As PEM, the authorities that a guest must trust beside the public ones: this sandbox's own, if
  // a rule has TLS ended here, and the company's. Empty if there are none.
  Result<std::string> Authorities();

 private:
  std::unique_ptr<EgressContext> context_;
};

}  // namespace stockade

#endif  // STOCKADE_EGRESS_EGRESS_H_
