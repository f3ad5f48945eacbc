#include "policy/network.h"

#include <algorithm>

#include "base/text.h"

namespace stockade {
namespace {

constexpr int kMaxLoopbackPorts = 64;

template <typename Test>
bool AnyPattern(const NetworkPolicy& policy, const Test& test) {
  return std::ranges::any_of(policy.allow, test, &AllowedHost::pattern) ||
         std::ranges::any_of(policy.rules, test, &NetworkRule::host);
}

bool IsThisMachine(const Host& host) {
  const std::optional<IpAddress>& address = host.address();
  if (address) return Classify(*address) == AddressClass::kLoopback;
  return host.text() == "localhost" || host.text().ends_with(".localhost");
}

bool GivesInternal(const HostPattern& host, const IpAddress& address, uint16_t port) {
  const std::optional<IpRange>& range = host.range();
  if (!range || !host.has_port() || !host.Grants({Host(address), port})) return false;
  return range->IsSingle() ||
         (HoldsOrdinaryServers(Classify(*range)) && HoldsOrdinaryServers(Classify(address)));
}

}  // namespace

bool HasFewPorts(const HostPattern& pattern) {
  return pattern.last_port() - pattern.first_port() < kMaxLoopbackPorts;
}

bool NetworkRule::Restricts(const Endpoint& endpoint) const {
  return host.Restricts(endpoint) ||
         (IsLocalhost(endpoint.host) && host.Restricts(Endpoint::Localhost(endpoint.port)));
}

bool HoldsOrdinaryServers(AddressClass kind) {
  return kind == AddressClass::kLoopback || kind == AddressClass::kPrivate ||
         kind == AddressClass::kCarrierNat || kind == AddressClass::kOwn;
}

std::vector<std::string> NetworkRule::Describe() const {
  std::vector<std::string> lines;
  if (tls_only) lines.emplace_back("Only HTTPS");
  if (!methods.empty()) lines.push_back(Concat("Only the methods ", Join(methods)));
  std::vector<std::string> texts(paths.size());
  std::ranges::transform(paths, texts.begin(), &PathPattern::ToString);
  if (!paths.empty()) lines.push_back(Concat("Only the paths ", Join(texts)));
  for (const auto& [name, value] : headers) {
    lines.push_back(Concat("The header ", name, " is added outside the sandbox"));
  }
  std::ranges::move(allowance.Describe(), std::back_inserter(lines));
  return lines;
}

bool NetworkPolicy::GrantsHosts() const {
  return (!allow.empty() || !rules.empty()) && (!narrower || narrower->GrantsHosts());
}

bool NetworkPolicy::Grants(const Endpoint& endpoint) const {
  if (narrower && !narrower->Grants(endpoint)) return false;
  return AnyPattern(*this, [&endpoint](const HostPattern& host) { return host.Grants(endpoint); });
}

bool NetworkPolicy::NamesInternal(const IpAddress& address, uint16_t port) const {
  return AnyPattern(*this, [&](const auto& host) { return GivesInternal(host, address, port); });
}

bool NetworkPolicy::LetsNamesReach(const IpAddress& address, uint16_t port) const {
  const auto gives = [&](const HostPattern& host) { return GivesInternal(host, address, port); };
  return NamesInternal(address, port) || std::ranges::any_of(internal, gives);
}

bool NetworkPolicy::IsMirror(const Endpoint& endpoint) const {
  return std::ranges::any_of(allow, [&endpoint](const AllowedHost& entry) {
    return entry.mirror && entry.pattern.Grants(endpoint);
  });
}

bool NetworkPolicy::ReadsRequests() const {
  return !logins.empty() || std::ranges::any_of(rules, &NetworkRule::ReadsRequests) ||
         (narrower && narrower->ReadsRequests());
}

std::vector<const NetworkRule*> NetworkPolicy::AllRules() const {
  std::vector<const NetworkRule*> all;
  if (narrower) all = narrower->AllRules();
  for (const NetworkRule& rule : rules) all.push_back(&rule);
  return all;
}

std::vector<Endpoint> NetworkPolicy::LoopbackEndpoints() const {
  std::vector<Endpoint> endpoints;
  const Host v4 = *Host::Parse("127.0.0.1");
  const Host v6 = *Host::Parse("::1");
  const auto add = [&](const HostPattern& pattern) {
    if (!pattern.has_port() || !HasFewPorts(pattern) || pattern.is_wildcard()) return;
    for (unsigned port = pattern.first_port(); port <= pattern.last_port(); ++port) {
      for (const Host& host : {v4, v6}) {
        const Endpoint endpoint{host, static_cast<uint16_t>(port)};
        const bool named = pattern.range() ? pattern.Grants(endpoint) &&
                                                 NamesInternal(*host.address(), endpoint.port)
                                           : pattern.Grants(Endpoint::Localhost(endpoint.port));
        if (named && std::ranges::count(endpoints, endpoint) == 0) endpoints.push_back(endpoint);
      }
    }
  };
  for (const AllowedHost& entry : allow) add(entry.pattern);
  for (const NetworkRule& rule : rules) add(rule.host);
  return endpoints;
}

const Database* NetworkPolicy::FindDatabase(std::string_view name) const {
  const auto found = std::ranges::find(databases, name, &Database::name);
  return found == databases.end() ? nullptr : &*found;
}

const UpstreamProxy* NetworkPolicy::ProxyFor(const Endpoint& endpoint, bool plain_http) const {
  const std::optional<UpstreamProxy>& proxy = plain_http ? http_proxy : https_proxy;
  const auto exempts = [&endpoint](const HostPattern& host) { return host.Restricts(endpoint); };
  // To a proxy, loopback would mean its own.
  if (!proxy || IsThisMachine(endpoint.host) || std::ranges::any_of(no_proxy, exempts)) {
    return nullptr;
  }
  return &*proxy;
}

}  // namespace stockade
