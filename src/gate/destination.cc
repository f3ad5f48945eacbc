#include "gate/destination.h"

#include <algorithm>

#include "base/text.h"

namespace stockade {
namespace {

constexpr size_t kMaxListed = 1000;  // Bytes of a message that list what is allowed.

bool HasRestrictions(const NetworkRule& rule) { return !rule.Describe().empty(); }

std::optional<Objection> CheckRule(const NetworkRule& rule, std::string_view method,
                                   const RequestPath& path, bool tls) {
  const auto object = [&rule](std::string_view key, std::string reason) {
    return Objection{Concat(rule.allowance.rule, '.', key), std::move(reason)};
  };
  if (rule.tls_only && !tls) return object("https_only", "plain HTTP is not allowed. Use https");
  if (!rule.methods.empty() && std::ranges::count(rule.methods, method) == 0) {
    return object("methods", Concat("the method ", method, " is not allowed, only ",
                                    Abbreviate(Join(rule.methods), kMaxListed)));
  }
  if (!rule.headers.empty() && (ToLower(method) == "trace" || ToLower(method) == "track")) {
    return object("headers", "this method would echo the headers that are added to it");
  }
  if (rule.paths.empty()) return std::nullopt;
  if (path.IsAmbiguous()) {
    return object("paths", "servers differ on where this path leads. Write it plainly");
  }
  const auto matches = [&](const PathPattern& pattern) { return pattern.Matches(method, path); };
  if (std::ranges::any_of(rule.paths, matches)) return std::nullopt;
  std::vector<std::string> allowed(rule.paths.size());
  std::ranges::transform(rule.paths, allowed.begin(), &PathPattern::ToString);
  return object("paths", Concat(method, ' ', Abbreviate(path.path(), 200), " is not allowed, only ",
                                Abbreviate(Join(allowed), kMaxListed)));
}

void SetHeader(HttpHeaders& headers, const std::string& name, const std::string& value) {
  std::erase_if(headers, [&name](const auto& old) { return ToLower(old.first) == ToLower(name); });
  headers.emplace_back(name, value);
}

}  // namespace

Destination::Destination(const NetworkPolicy& policy, Endpoint endpoint)
    : policy_(policy), endpoint_(std::move(endpoint)) {
  for (const NetworkRule* rule : policy.AllRules()) {
    if (rule->Restricts(endpoint_)) rules_.push_back(rule);
  }
  for (const MirrorLogin& login : policy.logins) {
    if (login.server == endpoint_) logins_.push_back(&login);
  }
}

bool Destination::ReadsRequests() const {
  // Headers go only to the ports that their rule grants.
  const auto reads = [this](const NetworkRule* rule) {
    return rule->JudgesRequests() || (!rule->headers.empty() && rule->host.Grants(endpoint_));
  };
  return !logins_.empty() || std::ranges::any_of(rules_, reads);
}

std::optional<Objection> Destination::CheckEndpoint() const {
  if (!policy_.Grants(endpoint_)) {
    return Objection{"network.allow",
                     Concat(policy_.GrantsHosts() ? "the policy does not allow this host and port"
                                                  : "this sandbox has no network",
                            ". Do not retry; go on without it, or ask the user to allow it")};
  }
  // An upstream proxy may be what dials it, so this cannot wait for CheckAddress.
  const std::optional<IpAddress>& address = endpoint_.host.address();
  return address ? CheckAddress(*address, {}) : std::nullopt;
}

std::optional<Objection> Destination::CheckAddress(const IpAddress& address,
                                                   std::span<const IpAddress> own) const {
  const Endpoint reached{Host(address), endpoint_.port};
  const std::string subject = reached == endpoint_
                                  ? "it is "
                                  : Concat("it resolves to ", address.ToString(), ", which is ");
  if (endpoint_.host.address() && reached != endpoint_) {
    return Objection{"network.allow", Concat(subject, "another address")};
  }
  const AddressClass kind = Classify(address, own);
  const bool named = endpoint_.host.address() ? policy_.NamesInternal(address, endpoint_.port)
                                              : policy_.LetsNamesReach(address, endpoint_.port);
  if (kind != AddressClass::kPublic && !named &&
      !(HoldsOrdinaryServers(kind) && policy_.IsMirror(endpoint_))) {
    return Objection{"network.internal", Concat(subject, Describe(kind),
                                                ". An internal address is allowed only if the ",
                                                "policy names it with its port. Do not retry")};
  }
  // Otherwise a name would be a way round the rules for its address.
  for (const NetworkRule* rule : policy_.AllRules()) {
    if (rule->host.range() && rule->host.Restricts(reached) && !rule->host.Restricts(endpoint_) &&
        HasRestrictions(*rule)) {
      return Objection{Concat(rule->allowance.rule, ".host"),
                       Concat(subject, "under a rule of its own. Use the address itself")};
    }
  }
  return std::nullopt;
}

std::optional<Objection> Destination::CheckRequest(std::string_view method, const RequestPath& path,
                                                   bool tls) const {
  for (const NetworkRule* rule : rules_) {
    if (auto objection = CheckRule(*rule, method, path, tls)) return objection;
  }
  return std::nullopt;
}

HttpHeaders Destination::HeadersFor(std::string_view method, const RequestPath& path,
                                    bool tls) const {
  HttpHeaders headers;
  // As pip and npm do: the login of the closest index, or else of any on that server.
  const auto closeness = [&path](const MirrorLogin* login) {
    return path.path().starts_with(login->folder) ? login->folder.size() : 0;
  };
  const auto login = std::ranges::max_element(logins_, {}, closeness);
  if (login != logins_.end() && (tls || !(*login)->tls) && (method == "GET" || method == "HEAD")) {
    SetHeader(headers, "Authorization", (*login)->authorization);
  }
  for (const NetworkRule* rule : rules_) {
    const bool plain_meant = rule->host.has_port() && endpoint_.port != kHttpsPort;
    if (!rule->host.Grants(endpoint_) || (!tls && !plain_meant)) continue;
    for (const auto& [name, value] : rule->headers) SetHeader(headers, name, value);
  }
  return headers;
}

std::vector<std::string> Destination::Secrets() const {
  std::string sent;
  for (const MirrorLogin* login : logins_) sent += Concat(login->authorization, '\n');
  for (const NetworkRule* rule : rules_) {
    if (!rule->host.Grants(endpoint_)) continue;
    for (const auto& [name, value] : rule->headers) sent += Concat(value, '\n');
  }
  std::vector<std::string> secrets;
  for (const std::string& secret : policy_.secrets) {
    if (sent.find(secret) != std::string::npos) secrets.push_back(secret);
  }
  return secrets;
}

}  // namespace stockade
