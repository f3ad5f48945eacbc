// A checked policy. docs/policy.md says what each key means.
#ifndef STOCKADE_POLICY_POLICY_H_
#define STOCKADE_POLICY_POLICY_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/guest_path.h"
#include "base/result.h"
#include "base/units.h"
#include "policy/source.h"

namespace stockade {

enum class Tier : uint8_t { kWasm, kProcess, kDocker, kGvisor, kMicrovm };

std::string_view NameOf(Tier tier);
// Fails with kPolicy and the nearest name.
Result<Tier> ParseTier(std::string_view name);

// A stated setting must be enforced or refused; a default may be approximated.
template <typename T>
struct Setting {
  T value{};
  bool stated = false;
};

struct Limits {
  Setting<Duration> timeout{std::chrono::seconds(30)};
  Setting<ByteSize> memory{Mebibytes(512)};
  Setting<double> cpus{1.0};
  Setting<int64_t> processes{128};
  Setting<ByteSize> disk{Mebibytes(512)};
  Setting<ByteSize> output{Mebibytes(1)};
  Setting<Duration> approval{std::chrono::minutes(10)};
};

enum class MonitorAction : uint8_t { kKill, kReport, kOff };

std::string_view NameOf(MonitorAction action);

struct MonitorPolicy {
  // Then a tier that cannot count every system call must refuse.
  bool NeedsSyscalls() const {
    return max_syscall_rate || (baseline.stated && baseline.value != MonitorAction::kOff);
  }

  MonitorAction action = MonitorAction::kKill;
  std::optional<Rate> max_syscall_rate;
  Setting<MonitorAction> baseline{MonitorAction::kReport};
  Duration interval = std::chrono::seconds(5);  // Between `sample` records.
  bool trace = true;                            // Whether Linux tiers watch single calls.
};

struct Mount {
  std::string host;  // Absolute. Whether it exists has not been checked.
  GuestPath guest;
  bool write = false;
};

struct McpServer;      // In policy/mcp_server.h.
struct NetworkPolicy;  // In policy/network.h.
class Surroundings;    // In policy/surroundings.h.
struct ToolRule;       // In policy/tool_rule.h.

// Default-constructed, it is the default policy.
struct Policy {
  // Fails with kPolicy: "FILE:LINE: KEY: what is wrong, and what to write".
  static Result<Policy> Parse(const PolicySource& source, const Surroundings& surroundings);
  // With no secrets, proxies or package mirrors to be found.
  static Result<Policy> Parse(const PolicySource& source);

  std::string path;  // The policy's own file, absolute; empty if it has none.
  Setting<std::vector<Tier>> tiers{{Tier::kWasm, Tier::kProcess}};
  Limits limits;
  MonitorPolicy monitor;
  // Without a [tools] table every tool is allowed. With one, only those that a rule matches.
  Setting<std::vector<std::shared_ptr<const ToolRule>>> tools;
  std::vector<Mount> mounts;
  std::vector<std::pair<std::string, std::string>> variables;
  // Requirements, in the one spelling of ParseRequirement and sorted. Stated, they are all that the
  // guest has, even if there are none.
  Setting<std::vector<std::string>> packages;
  std::vector<std::string> preload;  // Python modules, in the order of their import.
  // An image's name, or the absolute path of an archive or a folder. Empty for the host's system.
  std::string image;
  std::string docker_runtime;  // Empty for the engine's default.
  bool emulate = false;        // Whether a micro-VM may run without KVM.
  std::string audit_path;      // Absolute; empty for memory only.
  std::vector<std::shared_ptr<const McpServer>> mcp_servers;
  // With the databases and all secrets. Null if the policy has no hosts, databases or servers.
  std::shared_ptr<const NetworkPolicy> network;
  std::vector<std::string> secret_files;  // Absolute. No mount may show them.

  // Only a server sets these.
  std::string tenant;
  // The operator's policy, if this one narrows it. A tool must then pass the rules of both.
  std::shared_ptr<const Policy> outer;
  std::string workspace_alias;  // Another path to /workspace, where a Linux guest has room for it.
};

}  // namespace stockade

#endif  // STOCKADE_POLICY_POLICY_H_
