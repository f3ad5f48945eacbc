// What one sandbox's connections to databases share.
#ifndef STOCKADE_EGRESS_POSTGRES_CONTEXT_H_
#define STOCKADE_EGRESS_POSTGRES_CONTEXT_H_

#include <set>
#include <string>
#include <utility>

#include "base/clock.h"
#include "base/event_loop.h"

namespace stockade {
class Network;
class NetworkGate;
}  // namespace stockade

namespace stockade::postgres {

struct Context {
  EventLoop& loop;
  Network& network;
  NetworkGate& gate;
  Duration opening;  // For a guest's first message, and for a login.
  Duration idle;     // Within a later message.
  // The database and the key of each open session. A guest can cancel the queries of no other.
  std::multiset<std::pair<std::string, std::string>> sessions;
};

}  // namespace stockade::postgres

#endif  // STOCKADE_EGRESS_POSTGRES_CONTEXT_H_
