// The way from the supervisor to the outside: a company's proxy and certificate authority.
#include <algorithm>

#include "base/text.h"
#include "policy/host_path.h"
#include "policy/network_draft.h"
#include "policy/url.h"

namespace stockade {
namespace {

bool DialsServers(const NetworkDraft& draft) {
  return std::ranges::any_of(draft.servers, &McpServer::is_remote);
}

// The name and value of the first that is set and not empty.
std::pair<std::string, std::string> FirstVariable(const Surroundings& surroundings,
                                                  std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const std::string value(Trim(surroundings.Variable(name).value_or("")));
    if (!value.empty()) return {name, value};
  }
  return {};
}

Result<UpstreamProxy> ParseProxyUrl(const std::string& text, Secrets& secrets) {
  STOCKADE_TRY(const Url url,
               Url::Parse(text.find("://") == std::string::npos ? "http://" + text : text));
  if (url.path.size() > 1 || !url.query.empty()) {
    return Failure{ErrorCode::kInvalid, "a proxy's URL has no path; in a password, write / as %2F"};
  }
  STOCKADE_TRY(const Endpoint server, url.HttpServer());
  return UpstreamProxy{server, url.scheme == "https", secrets.TakeLogin(url)};
}

Status TakeHostProxy(std::initializer_list<const char*> names, NetworkDraft& draft,
                     std::optional<UpstreamProxy>& proxy) {
  const auto [name, value] = FirstVariable(draft.surroundings, names);
  if (value.empty()) return {};
  Result<UpstreamProxy> parsed = ParseProxyUrl(value, draft.secrets);
  if (!parsed.ok()) {
    return Failure{ErrorCode::kPolicy,
                   Concat("the variable ", name, ": ", parsed.failure().message,
                          "; set network.proxy to an HTTP proxy, or to false for none")};
  }
  proxy = *std::move(parsed);
  return {};
}

Status ParseProxy(const Node* node, NetworkDraft& draft) {
  NetworkPolicy& policy = draft.policy;
  if (node == nullptr) {
    if (!policy.GrantsHosts() && !DialsServers(draft)) return {};
    STOCKADE_CHECK(TakeHostProxy({"http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"}, draft,
                                 policy.http_proxy));
    return TakeHostProxy({"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"}, draft,
                         policy.https_proxy);
  }
  if (node->kind == Node::Kind::kBoolean && node->text == "false") return {};
  if (node->kind != Node::Kind::kString || node->text == "false" || node->text == "none") {
    return node->Error("expected a URL, or false without quotes");
  }
  STOCKADE_TRY(const auto text, draft.secrets.Expand(*node, Secrets::Place::kUrl));
  if (!text) return {};
  const Result<UpstreamProxy> proxy = ParseProxyUrl(*text, draft.secrets);
  if (!proxy.ok()) return node->Error(proxy.failure().message);
  policy.http_proxy = policy.https_proxy = *proxy;
  return {};
}

Status ParseNoProxy(const Node* node, NetworkDraft& draft) {
  std::vector<HostPattern>& patterns = draft.policy.no_proxy;
  if (node != nullptr) {
    STOCKADE_TRY(const std::vector<std::string> entries, node->Strings());
    for (const std::string& entry : entries) {
      Result<HostPattern> pattern = HostPattern::Parse(entry);
      if (!pattern.ok()) return node->Error(pattern.failure().message);
      patterns.push_back(*std::move(pattern));
    }
    return {};
  }
  // As other clients read it: a name covers those beneath it, and nonsense is passed over.
  std::string list = FirstVariable(draft.surroundings, {"no_proxy", "NO_PROXY"}).second;
  std::ranges::replace(list, ' ', ',');
  for (std::string_view entry : Split(list, ',')) {
    if (entry.starts_with('.')) entry.remove_prefix(1);
    for (const std::string& text : {std::string(entry), Concat("*.", entry)}) {
      Result<HostPattern> pattern = HostPattern::Parse(text);
      if (pattern.ok()) patterns.push_back(*std::move(pattern));
    }
  }
  return {};
}

Status ParseAuthorities(const Node* node, NetworkDraft& draft) {
  if (node == nullptr) {
    if (!draft.policy.GrantsHosts() && draft.policy.databases.empty() && !DialsServers(draft)) {
      return {};
    }
    for (const char* name :
         {"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"}) {
      AddHostAuthority(draft.surroundings.Variable(name).value_or(""), draft);
    }
    return {};
  }
  STOCKADE_TRY(const std::vector<std::string> paths, node->Strings());
  draft.policy.authority_files.clear();  // Those that the presets found.
  for (const std::string& path : paths) {
    const Result<std::string> resolved = ResolveHostPath(draft.directory, path);
    if (!resolved.ok()) return node->Error(resolved.failure().message);
    draft.policy.authority_files.push_back(*resolved);
  }
  return {};
}

}  // namespace

void AddHostAuthority(const std::string& path, NetworkDraft& draft) {
  std::vector<std::string>& files = draft.policy.authority_files;
  if (!path.starts_with('/') || std::ranges::count(files, path) > 0) return;
  const Result<std::string> text = draft.surroundings.Read(path);
  if (text.ok() && text->find("-----BEGIN CERTIFICATE") != std::string::npos) files.push_back(path);
}

Status ParseUpstream(const Node& table, NetworkDraft& draft) {
  STOCKADE_CHECK(ParseProxy(table.Find("proxy"), draft));
  const Node* no_proxy = table.Find("no_proxy");
  if (no_proxy != nullptr || draft.policy.http_proxy || draft.policy.https_proxy) {
    STOCKADE_CHECK(ParseNoProxy(no_proxy, draft));
  }
  return ParseAuthorities(table.Find("certificate_authority"), draft);
}

}  // namespace stockade
