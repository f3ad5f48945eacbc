#include "sandbox/guest_network.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "policy/network.h"

namespace stockade {
namespace {

constexpr const char* kLoopback = "127.0.0.1";
constexpr const char* kNameServer = "127.0.0.53";
constexpr const char* kOwnHosts = "localhost,127.0.0.1,::1,0.0.0.0,sandbox,.localhost,127.0.0.0/9";
constexpr const char* kBundle = "/dev/shm/.stockade-authorities.pem";
constexpr uint16_t kFirstOwnPort = 61001;  // Above those that Linux gives to clients.
constexpr size_t kMaxPorts = 64;
// The root is read-only, so apt keeps its lists among the guest's files. For a host in no_proxy it
// would send its CONNECT to that host itself.
constexpr const char* kAptSettings = R"(Dir::State "/var/tmp";
Dir::State::status "/dev/null";
Dir::Cache "/var/tmp";
Dir::Cache::pkgcache "";
Dir::Etc::preferencesparts "/dev/null";
Acquire::https::Proxy::localhost "DIRECT";
Acquire::https::Proxy::127.0.0.1 "DIRECT";
)";

// For an agent that must listen on each. Single ports come before ranges.
Json::Array GrantedPorts(const NetworkPolicy& policy) {
  if (!policy.GrantsHosts()) return {};
  std::vector<HostPattern> patterns;
  patterns.reserve(policy.allow.size() + policy.rules.size());
  for (const AllowedHost& entry : policy.allow) patterns.push_back(entry.pattern);
  for (const NetworkRule& rule : policy.rules) patterns.push_back(rule.host);
  std::ranges::sort(patterns, {},
                    [](const auto& one) { return one.last_port() - one.first_port(); });
  std::set<unsigned> ports = {kHttpPort, kHttpsPort};
  for (const HostPattern& pattern : patterns) {
    if (!pattern.has_port()) continue;
    for (unsigned port = pattern.first_port();
         port <= pattern.last_port() && ports.size() < kMaxPorts;) {
      ports.insert(port++);
    }
  }
  return {ports.begin(), ports.end()};
}

// A shell drops variables with names like those of a scope's registry.
void ConfigureNpm(const NetworkPolicy& network, GuestNetwork& plan) {
  constexpr std::string_view kPrefix = "npm_config_";
  constexpr const char* kFile = "/etc/npmrc";
  std::string scopes;
  for (const auto& [name, url] : network.guest_variables) {
    if (!name.starts_with(Concat(kPrefix, '@'))) continue;
    scopes += Concat(name.substr(kPrefix.size()), '=', Json(url).Dump(), '\n');
  }
  if (scopes.empty()) return;
  plan.files.emplace_back(kFile, std::move(scopes));
  plan.variables.emplace_back("npm_config_globalconfig", kFile);
}

void ConfigureApt(const NetworkPolicy& network, GuestNetwork& plan) {
  if (network.apt_sources.empty()) return;
  std::string sources;
  for (const std::string& line : network.apt_sources) sources += line + '\n';
  plan.files.emplace_back("/etc/apt/sources.list", std::move(sources));
  plan.files.emplace_back("/etc/apt/apt.conf.d/50stockade", kAptSettings);
  plan.host_folders.emplace_back("/etc/apt/trusted.gpg.d");
}

}  // namespace

GuestNetwork GuestNetwork::Plan(const Policy& policy) {
  const NetworkPolicy nothing;
  const NetworkPolicy& network = policy.network ? *policy.network : nothing;
  GuestNetwork plan;
  Json::Array doors;
  const auto add_door = [&doors](std::string_view address, uint16_t port, Json::Object connect) {
    doors.emplace_back(
        Json::Object{{"address", address}, {"port", port}, {"connect", std::move(connect)}});
  };
  const auto set = [&plan](std::initializer_list<const char*> names, const std::string& value) {
    for (const char* name : names) plan.variables.emplace_back(name, value);
  };

  const std::vector<Endpoint> granted = network.LoopbackEndpoints();
  for (const auto& [host, port] : granted) {
    add_door(host.text(), port, {{"host", host.text()}, {"port", port}});
  }
  auto free_port = [&granted, port = kFirstOwnPort]() mutable {
    while (std::ranges::count(granted, port, &Endpoint::port) > 0) ++port;
    return port++;
  };

  const uint16_t proxy = free_port();
  add_door(kLoopback, proxy, {{"proxy", true}});
  set({"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"},
      Concat("http://", kLoopback, ':', proxy));
  set({"NO_PROXY", "no_proxy"}, kOwnHosts);
  for (const Database& database : network.databases) {
    const uint16_t port = free_port();
    add_door(kLoopback, port, {{"database", database.name}});
    plan.variables.push_back(plan.database_urls.emplace_back(
        database.variable,
        Concat("postgresql://sandbox@", kLoopback, ':', port, '/', database.name)));
  }
  if (network.GrantsHosts() || !network.databases.empty()) plan.redirect_port = free_port();
  if (network.ReadsRequests() || !network.authority_files.empty()) {
    set({"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO",
         "NODE_EXTRA_CA_CERTS", "AWS_CA_BUNDLE"},
        kBundle);
    plan.files.emplace_back("/etc/wgetrc", Concat("ca_certificate = ", kBundle, '\n'));
    plan.files.emplace_back("/etc/apt/apt.conf.d/50stockade-trust",
                            Concat("Acquire::https::CaInfo \"", kBundle, "\";\n"));
  }
  for (const auto& [name, value] : network.guest_variables) set({name.c_str()}, value);

  plan.files.emplace_back("/etc/resolv.conf", Concat("nameserver ", kNameServer, '\n'));
  ConfigureNpm(network, plan);
  ConfigureApt(network, plan);

  plan.settings = Json::Object{{"listen", std::move(doors)},
                               {"dns", kNameServer},
                               {"ports", GrantedPorts(network)},
                               {"redirect", plan.redirect_port},
                               {"bundle", kBundle}};
  return plan;
}

}  // namespace stockade
