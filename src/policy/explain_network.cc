#include "policy/explain_network.h"

#include <algorithm>

#include "base/text.h"

namespace stockade {
namespace {

using Lines = std::vector<std::string>;

void AddIndented(Lines& lines, std::string_view indent, const Lines& more) {
  for (const std::string& line : more) lines.push_back(Concat(indent, line));
}

Json AsArray(const Lines& lines) { return Json::Array(lines.begin(), lines.end()); }

std::string WithPorts(const HostPattern& pattern) {
  return Concat(pattern.ToString(), pattern.has_port() ? "" : ", ports 80 and 443");
}

// Its address is hidden if a secret gave it.
Json ShowProxy(const NetworkPolicy& policy, const std::optional<UpstreamProxy>& proxy) {
  if (!proxy) return {};
  const auto gave = [&proxy](const std::string& secret) {
    return ToLower(secret).find(proxy->server.host.text()) != std::string::npos;
  };
  return std::ranges::any_of(policy.secrets, gave) ? "(secret)" : proxy->server.ToString();
}

void ExplainHosts(const NetworkPolicy& policy, Lines& lines) {
  for (const AllowedHost& entry : policy.allow) {
    const auto logs_in = [&entry](const MirrorLogin& login) {
      return entry.mirror && entry.pattern.Grants(login.server);
    };
    const char* login = std::ranges::any_of(policy.logins, logs_in) ? ", with its login" : "";
    lines.push_back(Concat("  ", WithPorts(entry.pattern),
                           entry.preset.empty() ? "" : Concat(" (", entry.preset, login, ')')));
  }
  for (const NetworkRule& rule : policy.rules) {
    lines.push_back(Concat("  ", WithPorts(rule.host), " (", rule.allowance.rule, ')'));
    AddIndented(lines, "    ", rule.Describe());
  }
  for (const HostPattern& pattern : policy.internal) {
    lines.push_back(Concat("  Allowed names may lead to ", pattern.ToString()));
  }
  const Lines overall = policy.allowance.Describe();
  if (!overall.empty()) lines.emplace_back("  Over all hosts:");
  AddIndented(lines, "    ", overall);
  const auto counts = [](const Allowance& its) { return its.max_requests || its.rate; };
  if (counts(policy.allowance) ||
      std::ranges::any_of(policy.rules, counts, &NetworkRule::allowance)) {
    lines.emplace_back("  A tunnel counts as one request; a rule with https_only counts each");
  }
}

void ExplainUpstream(const NetworkPolicy& policy, Lines& lines) {
  const auto add = [&](std::string_view use, const std::optional<UpstreamProxy>& proxy) {
    if (!proxy) return;
    lines.push_back(
        Concat("Upstream proxy for ", use, ": ", ShowProxy(policy, proxy).StringOr("")));
  };
  add("plain HTTP", policy.http_proxy);
  add("all else", policy.https_proxy);
  if (!policy.authority_files.empty()) {
    lines.push_back(Concat("Further certificate authorities: ", Join(policy.authority_files)));
  }
  if (!policy.guest_variables.empty()) lines.emplace_back("Variables from presets:");
  for (const auto& [name, value] : policy.guest_variables) {
    lines.push_back(Concat("  ", name, '=', value));
  }
}

}  // namespace

Lines ExplainNetwork(const NetworkPolicy& policy) {
  Lines lines = {policy.GrantsHosts() ? "Network (all else is denied):" : "Network: none"};
  if (policy.GrantsHosts()) ExplainHosts(policy, lines);
  ExplainUpstream(policy, lines);
  if (!policy.databases.empty()) lines.emplace_back("Databases:");
  for (const Database& database : policy.databases) {
    lines.push_back(Concat("  ", database.name, ", as $", database.variable));
    AddIndented(lines, "    ", database.Describe());
  }
  return lines;
}

Json SummariseNetwork(const NetworkPolicy& policy) {
  if (!policy.GrantsHosts()) return {};
  Json::Array allow;
  for (const auto& [pattern, preset, mirror] : policy.allow) {
    allow.emplace_back(Json::Object{{"host", pattern.ToString()},
                                    {"preset", preset.empty() ? Json() : Json(preset)}});
  }
  Json::Array rules;
  for (const NetworkRule& rule : policy.rules) {
    rules.emplace_back(
        Json::Object{{"host", rule.host.ToString()}, {"restrictions", AsArray(rule.Describe())}});
  }
  Json::Array internal;
  for (const HostPattern& pattern : policy.internal) internal.emplace_back(pattern.ToString());
  const auto& variables = policy.guest_variables;
  return Json::Object{{"allow", std::move(allow)},
                      {"rules", std::move(rules)},
                      {"internal", std::move(internal)},
                      {"restrictions", AsArray(policy.allowance.Describe())},
                      {"http_proxy", ShowProxy(policy, policy.http_proxy)},
                      {"https_proxy", ShowProxy(policy, policy.https_proxy)},
                      {"certificate_authority", AsArray(policy.authority_files)},
                      {"variables", Json::Object(variables.begin(), variables.end())}};
}

Json SummariseDatabases(const NetworkPolicy& policy) {
  Json::Object databases;
  for (const Database& database : policy.databases) {
    databases.emplace_back(database.name,
                           Json::Object{{"variable", database.variable},
                                        {"restrictions", AsArray(database.Describe())}});
  }
  return databases;
}

}  // namespace stockade
