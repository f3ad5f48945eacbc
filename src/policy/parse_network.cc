#include "policy/parse_network.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "policy/network_draft.h"
#include "policy/spelling.h"

namespace stockade {
namespace {

// Each connection is compared with every entry.
constexpr size_t kMaxAllowed = 10'000;
constexpr size_t kMaxRules = 1000;
constexpr size_t kMaxPaths = 1000;

constexpr auto kFramingHeaders = std::to_array<std::string_view>(
    {"host", "content-length", "transfer-encoding", "connection", "keep-alive", "upgrade", "te",
     "trailer", "expect", "proxy-authorization", "proxy-connection"});
constexpr auto kCommonMethods =
    std::to_array<std::string_view>({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"});

Failure Invalid(std::string message) { return {ErrorCode::kPolicy, std::move(message)}; }

// Refuses a pattern that could never grant what it seems to.
Result<HostPattern> ParseGrant(std::string_view text) {
  STOCKADE_TRY(HostPattern pattern, HostPattern::Parse(text));
  const std::optional<IpRange>& range = pattern.range();
  const AddressClass kind = range ? Classify(*range) : AddressClass::kPublic;
  if (!range || kind == AddressClass::kPublic) return pattern;
  if (!range->IsSingle() && !HoldsOrdinaryServers(kind)) {
    return Invalid(Concat("each address in ", Quoted(text), " is ", Describe(kind),
                          ", which only its exact address and port can allow"));
  }
  if (pattern.has_port()) return pattern;
  return Invalid(Concat(Quoted(text), " is internal (", Describe(kind),
                        "), so it needs a port, as in \"", pattern.ToString(), ":8080\""));
}

Status Allow(std::string_view text, NetworkDraft& draft) {
  const std::string name = ToLower(Trim(text));
  const Names presets = PresetNames();
  if (std::ranges::count(presets, name) > 0) return AddPreset(name, draft);
  STOCKADE_TRY(HostPattern pattern, ParseGrant(text));
  // A word on its own is more often a misspelt preset than a host.
  if (name.find_first_of(".:*") == std::string::npos && name != "localhost") {
    return Invalid(Concat("unknown preset ", Quoted(name), Suggest(name, presets),
                          " (A host of that name needs a port: \"", name, ":443\".)"));
  }
  draft.policy.allow.push_back({std::move(pattern)});
  return {};
}

// The items of a list of strings, or the one string.
Result<std::vector<const Node*>> ListStrings(const Node& list, size_t most) {
  STOCKADE_CHECK(list.Strings());
  if (list.children.size() > most) return list.Error(Concat("has more than ", most, " entries"));
  if (list.kind == Node::Kind::kString) return std::vector{&list};
  std::vector<const Node*> items;
  items.reserve(list.children.size());
  for (const Node& item : list.children) items.push_back(&item);
  return items;
}

Result<std::string> ParseRuleMethod(std::string_view text) {
  STOCKADE_TRY(std::string method, ParseMethod(text));
  if (std::ranges::count(kCommonMethods, method) > 0) return method;
  for (const std::string_view common : kCommonMethods) {
    if (SpellingDistance(method, common) > 1) continue;
    return Invalid(Concat("unknown method ", Quoted(text), Suggest(method, {common})));
  }
  return method;
}

template <typename T>
Status ParseEach(const Node* list, Result<T> (*parse)(std::string_view), std::vector<T>& values) {
  if (list == nullptr) return {};
  STOCKADE_TRY(const std::vector<const Node*> items, ListStrings(*list, kMaxPaths));
  if (items.empty()) {
    return list->Error("is empty; leave it out to allow any, or deny all with max_requests = 0");
  }
  for (const Node* item : items) {
    STOCKADE_TRY(T value, item->Parsed(parse));
    values.push_back(std::move(value));
  }
  return {};
}

bool IsEverywhere(const HostPattern& pattern) {
  const std::optional<IpRange>& range = pattern.range();
  return range ? range->bits() == 0
               : pattern.is_wildcard() && !pattern.ToString().starts_with("*.");
}

Result<NetworkRule> ParseRule(const Node& entry, Secrets& secrets) {
  STOCKADE_CHECK(entry.ExpectKeys({"host", "methods", "paths", "headers", "https_only", "marks",
                                   "unless_marked", "max_requests", "max_upload", "rate"}));
  const Node* host = entry.Find("host");
  if (host == nullptr) return entry.Error(R"(a rule needs a host, as in host = "example.com")");
  STOCKADE_CHECK(host->String());
  if (std::ranges::count(PresetNames(), ToLower(Trim(host->text))) > 0) {
    return host->Error("a preset belongs in network.allow; `policy check` lists its hosts");
  }
  NetworkRule rule;
  STOCKADE_TRY(rule.host, host->Parsed(ParseGrant));
  STOCKADE_TRY(rule.allowance, Allowance::Parse(entry));
  STOCKADE_CHECK(ParseEach(entry.Find("methods"), ParseRuleMethod, rule.methods));
  STOCKADE_CHECK(ParseEach(entry.Find("paths"), PathPattern::Parse, rule.paths));
  if (const Node* node = entry.Find("headers")) {
    STOCKADE_TRY(rule.headers, ParseHeaders(*node, secrets, IsEverywhere(rule.host)));
  }
  if (const Node* node = entry.Find("https_only")) {
    STOCKADE_TRY(rule.tls_only, node->Boolean());
  }
  return rule;
}

Result<HostPattern> ParseInternal(std::string_view text) {
  STOCKADE_TRY(HostPattern pattern, ParseGrant(text));
  if (pattern.range() && pattern.has_port()) return pattern;
  return Invalid(Concat(Quoted(text), R"( is not an address or a range with a port, such as )",
                        R"("10.20.0.0/16:443"; a name belongs in network.allow)"));
}

Status ParseTable(const Node& table, NetworkDraft& draft) {
  STOCKADE_CHECK(
      table.ExpectKeys({"allow", "rules", "internal", "max_requests", "max_upload", "rate", "marks",
                        "unless_marked", "proxy", "no_proxy", "certificate_authority"}));
  STOCKADE_TRY(draft.policy.allowance, Allowance::Parse(table));
  if (const Node* allow = table.Find("allow")) {
    STOCKADE_TRY(const std::vector<const Node*> items, ListStrings(*allow, kMaxAllowed));
    for (const Node* item : items) {
      const Status allowed = Allow(item->text, draft);
      if (!allowed.ok()) return item->Error(allowed.failure().message);
    }
  }
  if (const Node* internal = table.Find("internal")) {
    STOCKADE_TRY(const std::vector<const Node*> items, ListStrings(*internal, kMaxAllowed));
    for (const Node* item : items) {
      STOCKADE_TRY(draft.policy.internal.emplace_back(), item->Parsed(ParseInternal));
    }
  }
  const Node* rules = table.Find("rules");
  if (rules == nullptr) return {};
  if (rules->kind != Node::Kind::kList) {
    return rules->Error("expected a list of tables; in TOML, write [[network.rules]]");
  }
  if (rules->children.size() > kMaxRules) {
    return rules->Error(Concat("there are more than ", kMaxRules, " rules"));
  }
  for (const Node& entry : rules->children) {
    STOCKADE_TRY(draft.policy.rules.emplace_back(), ParseRule(entry, draft.secrets));
  }
  return {};
}

}  // namespace

Result<HttpHeaders> ParseHeaders(const Node& table, Secrets& secrets, bool to_every_host) {
  if (table.kind != Node::Kind::kTable) {
    return table.Error(R"(expected a table, as in { Authorization = "Bearer ${secret:TOKEN}" })");
  }
  HttpHeaders headers;
  for (const Node& node : table.children) {
    const std::string name = ToLower(node.key);
    if (name.empty() ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string::npos) {
      return node.Error("this is not a header's name");
    }
    if (std::ranges::count(kFramingHeaders, name) > 0) {
      return node.Error("Stockade sets this header itself");
    }
    const auto same = [&name](const auto& header) { return ToLower(header.first) == name; };
    if (std::ranges::any_of(headers, same)) return node.Error("this header is given twice");
    if (to_every_host && node.text.find("${") != std::string::npos) {
      return node.Error("a secret cannot be sent to every host; name the one that needs it");
    }
    STOCKADE_TRY(const auto expanded, secrets.Expand(node, Secrets::Place::kText));
    const std::string value(Trim(expanded.value_or("")));
    if (EscapeForTerminal(value) != value) return node.Error("must be one line of text");
    headers.emplace_back(node.key, value);
  }
  return headers;
}

Status ParseNetwork(const Node& root, const PolicySource& source, const Surroundings& surroundings,
                    Policy& policy) {
  const Node* network = root.Find("network");
  const Node* databases = root.Find("databases");
  NetworkDraft draft{surroundings, source.directory};
  if (const Node* secrets = root.Find("secrets")) {
    STOCKADE_CHECK(draft.secrets.Declare(*secrets, source.directory));
  }
  if (network != nullptr) STOCKADE_CHECK(ParseTable(*network, draft));
  if (databases != nullptr) STOCKADE_CHECK(ParseDatabases(*databases, draft));
  if (const Node* servers = root.Find("mcp")) STOCKADE_CHECK(ParseMcp(*servers, draft));
  for (const std::string& text : source.overrides.allow) {
    const Status allowed = Allow(text, draft);
    if (!allowed.ok()) return Invalid(Concat("--allow: ", allowed.failure().message));
  }
  const Node absent;
  STOCKADE_CHECK(ParseUpstream(network != nullptr ? *network : absent, draft));

  policy.secret_files.assign(draft.secrets.files().begin(), draft.secrets.files().end());
  policy.mcp_servers = std::move(draft.servers);
  if (network == nullptr && databases == nullptr && source.overrides.allow.empty() &&
      policy.mcp_servers.empty()) {
    return {};
  }
  draft.policy.secrets.assign(draft.secrets.values().begin(), draft.secrets.values().end());
  policy.network = std::make_shared<const NetworkPolicy>(std::move(draft.policy));
  return {};
}

}  // namespace stockade
