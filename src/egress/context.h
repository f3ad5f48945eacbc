#ifndef STOCKADE_EGRESS_CONTEXT_H_
#define STOCKADE_EGRESS_CONTEXT_H_

#include <cstddef>

#include "egress/authority.h"
#include "egress/egress.h"
#include "egress/postgres/context.h"
#include "egress/upstream.h"

namespace stockade {

// What all of one sandbox's connections share.
struct EgressContext {
  EgressContext(EventLoop& its_loop, Network& its_network, NetworkGate& its_gate,
                const EgressLimits& its_limits)
      : loop(its_loop), network(its_network), gate(its_gate), limits(its_limits) {}

  EventLoop& loop;
  Network& network;
  NetworkGate& gate;
  EgressLimits limits;
  Upstream upstream{loop, network, gate};
  Authority authority;
  postgres::Context databases{loop, network, gate, limits.opening, limits.idle};
  size_t connections = 0;
  size_t fetched_bytes = 0;  // Of the replies that are being gathered.
};

// Adds to a count for as long as it lives.
class Share {
 public:
  explicit Share(size_t& count, size_t amount = 0) : count_(count) { Add(amount); }
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;
  ~Share() { count_ -= amount_; }

  void Add(size_t amount) {
    count_ += amount;
    amount_ += amount;
  }

 private:
  size_t& count_;
  size_t amount_ = 0;
};

}  // namespace stockade

#endif  // STOCKADE_EGRESS_CONTEXT_H_
