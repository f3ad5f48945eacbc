// Opens, finds and expires all of a server's sandboxes.
#ifndef STOCKADE_SERVER_LEASES_H_
#define STOCKADE_SERVER_LEASES_H_

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/admission.h"
#include "server/lease.h"

namespace stockade::server {

class Leases {
 public:
  struct Order {
    std::string_view protocol;  // A literal.
    std::string description;    // For OwnerProfiles::Find.
    Owner client;               // Any of its callbacks may be missing.
    bool has_ticket = false;    // Its protocol gets them. Otherwise each run queues for its own.
    std::shared_ptr<Sandbox> parent;  // For a fork, in place of the description.
  };

  Leases(EventLoop& loop, Admission& admission, const OperatorTools& tools);

  // The sandbox closes when the lease is let go, unless it is kept.
  Task<Result<std::shared_ptr<Lease>>> Open(Tenant& tenant, Order order);
  // Keeps it between requests, until it is closed or expires. The name is one among those of its
  // tenant and its protocol.
  void Keep(const std::shared_ptr<Lease>& lease, std::string_view name);
  std::shared_ptr<Lease> FindKept(const Tenant& tenant, std::string_view protocol,
                                  std::string_view name);
  // Fails with kClosed, once, if the server has lately closed one of that name.
  Status TakeEnding(const Tenant& tenant, std::string_view protocol, std::string_view name);

  // These see all tenants if `tenant` is null.
  std::shared_ptr<Lease> Find(const Tenant* tenant, std::string_view id);
  std::vector<std::shared_ptr<Lease>> List(const Tenant* tenant);  // The oldest first.

  // `why` is empty if its client asked.
  Status Close(const std::shared_ptr<Lease>& lease, std::string_view why = {});

 private:
  Owner OwnerFor(Lease& lease, const Equipment& equipment, Order order);
  void Sweep();

  EventLoop& loop_;
  Admission& admission_;
  const OperatorTools& tools_;
  std::map<std::string, std::weak_ptr<Lease>, std::less<>> by_id_;
  std::map<std::string, std::shared_ptr<Lease>> kept_;
  std::deque<std::pair<std::string, std::string>> endings_;  // A key, and why.
  Timer sweep_;
};

}  // namespace stockade::server

#endif  // STOCKADE_SERVER_LEASES_H_
