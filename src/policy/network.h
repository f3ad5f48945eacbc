// What a policy says about the network. docs/policy.md says what each key means.
#ifndef STOCKADE_POLICY_NETWORK_H_
#define STOCKADE_POLICY_NETWORK_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "policy/allowance.h"
#include "policy/database.h"
#include "policy/host.h"
#include "policy/request_path.h"

namespace stockade {

// Names and values. The values may hold secrets.
using HttpHeaders = std::vector<std::pair<std::string, std::string>>;

// An entry of `allow`, or one of a preset's hosts.
struct AllowedHost {
  HostPattern pattern;
  std::string preset;   // Empty for an entry of its own.
  bool mirror = false;  // The host's own client uses it, so it may be internal.
};

struct NetworkRule {
  // A rule for "localhost" holds for its addresses too.
  bool Restricts(const Endpoint& endpoint) const;
  bool JudgesRequests() const { return tls_only || !methods.empty() || !paths.empty(); }
  // Whether it can be enforced only by reading each request.
  bool ReadsRequests() const { return JudgesRequests() || !headers.empty(); }
  // One short sentence, without its full stop, for each restriction. None holds a header's value.
  std::vector<std::string> Describe() const;

  HostPattern host;
  bool tls_only = false;
  std::vector<std::string> methods;  // In upper case. Empty for any.
  std::vector<PathPattern> paths;    // Empty for any.
  HttpHeaders headers;
  Allowance allowance;
};

// What a package mirror asks of the host's own client. It is added to requests that only read.
struct MirrorLogin {
  Endpoint server;
  bool tls = true;
  std::string folder;  // Of the index, ending in "/".
  std::string authorization;

  bool operator==(const MirrorLogin&) const = default;
};

// An HTTP proxy that the supervisor goes through. It may be internal.
struct UpstreamProxy {
  Endpoint server;
  bool tls = false;           // Towards the proxy itself.
  std::string authorization;  // The value of Proxy-Authorization, or empty.
};

// Whether a range or a preset may lead to such an address. The other internal ones must be named.
bool HoldsOrdinaryServers(AddressClass kind);

// A Linux guest's agent listens on each granted port of the loopback, so there cannot be many.
bool HasFewPorts(const HostPattern& pattern);

// Default-constructed, it allows nothing.
struct NetworkPolicy {
  bool GrantsHosts() const;
  bool Grants(const Endpoint& endpoint) const;
  // Whether an entry gives this port with this very address, or with a wholly internal range.
  bool NamesInternal(const IpAddress& address, uint16_t port) const;
  // The same, with the entries of `internal`.
  bool LetsNamesReach(const IpAddress& address, uint16_t port) const;
  bool IsMirror(const Endpoint& endpoint) const;
  // Whether TLS is ended for any host, so that guests must trust the sandbox's own authority.
  bool ReadsRequests() const;
  // With those of `narrower`.
  std::vector<const NetworkRule*> AllRules() const;
  // The endpoints at 127.0.0.1 and ::1 that are granted, or whose port is at "localhost".
  std::vector<Endpoint> LoopbackEndpoints() const;
  const Database* FindDatabase(std::string_view name) const;
  // Null to dial directly. `plain_http` is for a request in the clear, as against any tunnel.
  const UpstreamProxy* ProxyFor(const Endpoint& endpoint, bool plain_http) const;

  std::vector<AllowedHost> allow;
  std::vector<NetworkRule> rules;
  std::vector<HostPattern> internal;  // Where allowed names may lead. It grants nothing itself.
  Allowance allowance;                // Over all hosts.
  std::vector<MirrorLogin> logins;
  std::vector<Database> databases;

  std::optional<UpstreamProxy> http_proxy;
  std::optional<UpstreamProxy> https_proxy;
  std::vector<HostPattern> no_proxy;
  // Files of PEM certificates to trust beside the system's. Absolute, and not yet read.
  std::vector<std::string> authority_files;

  // What points a guest's clients at the presets' mirrors, such as PIP_INDEX_URL, and the lines
  // of its /etc/apt/sources.list. Neither holds credentials.
  std::vector<std::pair<std::string, std::string>> guest_variables;
  std::vector<std::string> apt_sources;

  std::vector<std::string> secrets;  // The values to redact.

  // A client's, on a server. A destination must be granted by both, and the rules and the
  // allowances of both apply. Nothing else of it is read, so it can only take away.
  std::shared_ptr<const NetworkPolicy> narrower;
};

}  // namespace stockade

#endif  // STOCKADE_POLICY_NETWORK_H_
