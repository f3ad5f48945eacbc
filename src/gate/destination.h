// What a policy says of a connection or a request, budgets and marks aside.
#ifndef STOCKADE_GATE_DESTINATION_H_
#define STOCKADE_GATE_DESTINATION_H_

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gate/objection.h"
#include "policy/network.h"

namespace stockade {

// An endpoint, with all of a policy that concerns it.
class Destination {
 public:
  Destination(const NetworkPolicy& policy, Endpoint endpoint);

  const Endpoint& endpoint() const { return endpoint_; }
  const std::vector<const NetworkRule*>& rules() const { return rules_; }
  bool ReadsRequests() const;

  std::optional<Objection> CheckEndpoint() const;
  std::optional<Objection> CheckAddress(const IpAddress& address,
                                        std::span<const IpAddress> own) const;
  std::optional<Objection> CheckRequest(std::string_view method, const RequestPath& path,
                                        bool tls) const;

  HttpHeaders HeadersFor(std::string_view method, const RequestPath& path, bool tls) const;
  // The secrets that some request may carry there.
  std::vector<std::string> Secrets() const;

 private:
  const NetworkPolicy& policy_;
  Endpoint endpoint_;
  std::vector<const NetworkRule*> rules_;
  std::vector<const MirrorLogin*> logins_;
};

}  // namespace stockade

#endif  // STOCKADE_GATE_DESTINATION_H_
