// A network policy while it is read, and the steps that fill it in.
#ifndef STOCKADE_POLICY_NETWORK_DRAFT_H_
#define STOCKADE_POLICY_NETWORK_DRAFT_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "policy/mcp_server.h"
#include "policy/network.h"
#include "policy/node.h"
#include "policy/secrets.h"
#include "policy/surroundings.h"

namespace stockade {

struct NetworkDraft {
  const Surroundings& surroundings;
  std::string_view directory;  // Where relative paths start.
  Secrets secrets{surroundings};
  NetworkPolicy policy;
  std::vector<std::shared_ptr<const McpServer>> servers;
};

// In parse_network.cc. With `to_every_host`, it refuses secrets.
Result<HttpHeaders> ParseHeaders(const Node& table, Secrets& secrets, bool to_every_host);

// In presets.cc.
Names PresetNames();
// Fails without a file or a line.
Status AddPreset(std::string_view name, NetworkDraft& draft);

// In upstream.cc. Reads the proxy and the authorities from [network], or else from the host's
// variables.
Status ParseUpstream(const Node& table, NetworkDraft& draft);
// For a file that the host's settings name. It is passed over if it holds no certificate.
void AddHostAuthority(const std::string& path, NetworkDraft& draft);

// In parse_databases.cc.
Status ParseDatabases(const Node& table, NetworkDraft& draft);

// In parse_mcp.cc.
Status ParseMcp(const Node& table, NetworkDraft& draft);

}  // namespace stockade

#endif  // STOCKADE_POLICY_NETWORK_DRAFT_H_
