#include "policy/network_surprises.h"

#include <algorithm>

#include "base/text.h"

namespace stockade {
namespace {

using Lines = std::vector<std::string>;

uint16_t FirstPort(const HostPattern& pattern) {
  return pattern.has_port() ? pattern.first_port() : kHttpsPort;
}

void CheckGrant(const NetworkPolicy& policy, const HostPattern& pattern, Lines& surprises) {
  const std::string text = pattern.ToString();
  if (pattern.is_wildcard()) {
    if (!policy.http_proxy && !policy.https_proxy) return;
    surprises.push_back(Concat("the upstream proxy looks names up, so only it can keep ", text,
                               " from internal addresses"));
    return;
  }
  const Host loopback = *Host::Parse("127.0.0.1");
  const uint16_t port = pattern.has_port() ? pattern.first_port() : kHttpPort;
  const bool by_name = pattern.MatchesHost(*Host::Parse("localhost"));
  if (by_name && !policy.LetsNamesReach(*loopback.address(), port)) {
    surprises.push_back(Concat(text, " leads to an internal address, so it is denied ",
                               "unless you also allow \"127.0.0.1:", port, '"'));
  }
  if ((by_name || pattern.MatchesHost(loopback)) && !HasFewPorts(pattern)) {
    surprises.push_back(Concat(text, " has too many ports to lead to the host from a Linux ",
                               "guest's loopback; name at most 64"));
  }
}

// A rule for a name cannot know a connection that is made to the name's address.
void CheckWaysRound(const NetworkPolicy& policy, const NetworkRule& rule, Lines& surprises) {
  if (rule.host.range() || !rule.JudgesRequests()) return;
  for (const AllowedHost& entry : policy.allow) {
    if (!entry.pattern.range()) continue;
    const Endpoint reached{Host(entry.pattern.range()->first()), FirstPort(rule.host)};
    if (!entry.pattern.Grants(reached) || rule.Restricts(reached)) continue;
    surprises.push_back(Concat(rule.allowance.rule, " does not hold for connections to ",
                               entry.pattern.ToString(), "; if ", rule.host.ToString(),
                               " is there, move that entry to network.internal"));
    return;
  }
}

bool Narrows(const NetworkRule& rule) { return !rule.methods.empty() || !rule.paths.empty(); }

}  // namespace

Lines FindSurprises(const NetworkPolicy& policy) {
  Lines surprises;
  for (const AllowedHost& entry : policy.allow) {
    if (!entry.mirror) CheckGrant(policy, entry.pattern, surprises);
  }
  for (auto rule = policy.rules.begin(); rule != policy.rules.end(); ++rule) {
    CheckGrant(policy, rule->host, surprises);
    CheckWaysRound(policy, *rule, surprises);
    const auto earlier = std::find_if(policy.rules.begin(), rule, [&](const NetworkRule& other) {
      return other.host == rule->host && Narrows(other);
    });
    if (earlier == rule || !Narrows(*rule)) continue;
    surprises.push_back(Concat("a request to ", rule->host.ToString(), " must pass both ",
                               earlier->allowance.rule, " and ", rule->allowance.rule,
                               R"(; to allow either, write one rule with paths such as "GET /a")"));
  }
  return surprises;
}

}  // namespace stockade
