// The guest's doors to the network: listeners on its loopback, and a name server that hands out
// stand-in addresses. None of it is a wall. The guest has no route, and the supervisor decides.
#ifndef STOCKADE_AGENT_NETWORK_H_
#define STOCKADE_AGENT_NETWORK_H_

#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/connections.h"
#include "agent/dropped.h"
#include "agent/listener.h"

namespace stockade::agent {

class Network {
 public:
  // See Dropped for `packet_log`. With one, the kernel redirects all outward TCP to one port.
  Network(EventLoop& loop, Uplink& uplink, Fd packet_log);

  // `settings` is the "network" of Configure.
  Status Configure(const Json& settings);
  // Writes the bundle that the guest's variables name: these authorities, and the system's.
  Status Trust(std::string_view authorities) const;
  // Passes on every attempt so far, so that its denial belongs to the run that is ending.
  void Flush();

 private:
  // Where nothing redirects, a stand-in address needs listeners of its own. They last only a short
  // while, since they keep the guest's servers from binding those ports on all addresses.
  struct Lease {
    explicit Lease(EventLoop& loop) : expiry(loop) {}
    std::list<Listener> listeners;
    Timer expiry;
  };

  void AnswerQueries();
  std::optional<uint32_t> Lookup(const std::string& name);
  uint32_t StandInFor(const std::string& name);
  void Renew(const std::string& name, uint32_t address);
  Json OriginalDestination(const Fd& socket) const;

  EventLoop& loop_;
  Connections connections_;
  Dropped dropped_;
  std::list<Listener> listeners_;
  std::vector<uint16_t> ports_;  // Those that the policy grants on any host.
  std::string bundle_;
  Fd name_server_;
  std::optional<Watch> queries_;
  std::map<std::string, uint32_t> addresses_;
  std::map<uint32_t, std::string> names_;
  uint32_t handed_out_ = 0;
  std::map<std::string, Lease> leases_;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_NETWORK_H_
