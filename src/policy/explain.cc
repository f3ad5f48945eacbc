#include "policy/explain.h"

#include "base/text.h"
#include "policy/explain_network.h"
#include "policy/mcp_server.h"
#include "policy/tool_rule.h"

namespace stockade {
namespace {

Names TierNames(const Policy& policy) {
  Names names;
  for (const Tier tier : policy.tiers.value) names.push_back(NameOf(tier));
  return names;
}

const NetworkPolicy& NetworkOf(const Policy& policy) {
  static const NetworkPolicy kNone;
  return policy.network != nullptr ? *policy.network : kNone;
}

double Seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

void AddLine(std::string& text, std::string_view line) {
  text += EscapeForTerminal(line);
  text += '\n';
}

void ExplainLimits(const Limits& limits, std::string& text) {
  const auto add = [&text](std::string name, const auto& setting, auto format) {
    name.resize(11, ' ');
    AddLine(text, Concat("  ", name, format(setting.value), setting.stated ? "" : " (default)"));
  };
  const auto number = [](auto value) { return Json(value).Dump(); };
  AddLine(text, "Limits:");
  add("timeout", limits.timeout, FormatDuration);
  add("memory", limits.memory, FormatSize);
  add("cpus", limits.cpus, number);
  add("processes", limits.processes, number);
  add("disk", limits.disk, FormatSize);
  add("output", limits.output, FormatSize);
  add("approval", limits.approval, FormatDuration);
}

void ExplainTools(const Policy& policy, std::string& text) {
  if (!policy.tools.stated) {
    AddLine(text, "Tools: all that are passed in are allowed");
    return;
  }
  AddLine(text,
          policy.tools.value.empty() ? "Tools: all are denied" : "Tools (others are denied):");
  for (const auto& rule : policy.tools.value) {
    AddLine(text, Concat("  ", rule->pattern, rule->optional ? " (optional)" : ""));
    const std::vector<std::string> lines = rule->Describe();
    if (lines.empty()) AddLine(text, "    Allowed");
    for (const std::string& line : lines) AddLine(text, Concat("    ", line));
  }
}

void ExplainMonitor(const MonitorPolicy& monitor, std::string& text) {
  const auto does = [](MonitorAction action) { return Concat(NameOf(action), 's'); };
  std::string line = Concat("Monitor: ", does(monitor.action), " storms");
  if (monitor.max_syscall_rate) {
    line += Concat(" and system calls above ", FormatRate(*monitor.max_syscall_rate));
  }
  if (!monitor.trace) {
    line += "; on Linux tiers it traces no system calls";
  } else if (monitor.baseline.value != MonitorAction::kOff) {
    line += Concat("; ", does(monitor.baseline.value), " far more system calls than usual");
  }
  AddLine(text, line);
}

Json SummariseMonitor(const MonitorPolicy& monitor) {
  const std::optional<Rate>& ceiling = monitor.max_syscall_rate;
  return Json::Object{{"action", NameOf(monitor.action)},
                      {"max_syscall_rate", ceiling ? Json(FormatRate(*ceiling)) : Json()},
                      {"baseline", NameOf(monitor.baseline.value)},
                      {"interval", Seconds(monitor.interval)},
                      {"trace", monitor.trace}};
}

}  // namespace

std::string Explain(const Policy& policy) {
  std::string text;
  AddLine(text,
          Concat("Tiers: ", Join(TierNames(policy)), policy.tiers.stated ? "" : " (default)"));
  ExplainLimits(policy.limits, text);
  ExplainTools(policy, text);
  if (!policy.mcp_servers.empty()) AddLine(text, "MCP servers, which run outside the sandbox:");
  for (const auto& server : policy.mcp_servers) {
    AddLine(text, Concat("  ", server->name, " is ", server->shown));
  }
  AddLine(text, policy.mounts.empty() ? "Host files: none" : "Host files:");
  for (const Mount& mount : policy.mounts) {
    AddLine(text, Concat("  ", mount.guest.text(), " is ", mount.host,
                         mount.write ? ", writable" : ", read-only"));
  }
  for (const std::string& line : ExplainNetwork(NetworkOf(policy))) AddLine(text, line);
  if (!policy.image.empty()) AddLine(text, Concat("Image: ", policy.image));
  if (!policy.docker_runtime.empty()) {
    AddLine(text, Concat("On the docker tier, the runtime: ", policy.docker_runtime));
  }
  if (policy.emulate)
    AddLine(text, "On the microvm tier: emulation, which is no security boundary");
  if (policy.packages.stated) {
    AddLine(text, policy.packages.value.empty() ? "Packages: none" : "Packages:");
    for (const std::string& package : policy.packages.value) AddLine(text, Concat("  ", package));
  } else if (policy.tiers.value != std::vector{Tier::kWasm}) {
    const char* whose = policy.image.empty() ? "the caller's Python" : "the image";
    AddLine(text, Concat("Packages: those of ", whose, " (default)"));
  }
  if (!policy.preload.empty()) AddLine(text, Concat("Preloaded: ", Join(policy.preload)));
  if (!policy.variables.empty()) AddLine(text, "Variables:");
  for (const auto& [name, value] : policy.variables) AddLine(text, Concat("  ", name, '=', value));
  ExplainMonitor(policy.monitor, text);
  AddLine(text,
          Concat("Audit log: ", policy.audit_path.empty() ? "memory only" : policy.audit_path));
  return text;
}

Json Summarise(const Policy& policy) {
  const Names tiers = TierNames(policy);
  const Limits& limits = policy.limits;
  const Json::Array packages(policy.packages.value.begin(), policy.packages.value.end());
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json::Object tools;
  for (const auto& rule : policy.tools.value) {
    const std::vector<std::string> lines = rule->Describe();
    tools.emplace_back(rule->pattern, Json::Array(lines.begin(), lines.end()));
  }
  Json::Object servers;
  for (const auto& server : policy.mcp_servers) servers.emplace_back(server->name, server->shown);
  Json::Array mounts;
  for (const Mount& mount : policy.mounts) {
    mounts.emplace_back(
        Json::Object{{"host", mount.host}, {"guest", mount.guest.text()}, {"write", mount.write}});
  }
  return Json::Object{{"tiers", Json::Array(tiers.begin(), tiers.end())},
                      {"limits", Json::Object{{"timeout", Seconds(limits.timeout.value)},
                                              {"memory", limits.memory.value.bytes},
                                              {"cpus", limits.cpus.value},
                                              {"processes", limits.processes.value},
                                              {"disk", limits.disk.value.bytes},
                                              {"output", limits.output.value.bytes},
                                              {"approval", Seconds(limits.approval.value)}}},
                      {"tools", policy.tools.stated ? Json(std::move(tools)) : Json()},
                      {"mcp", std::move(servers)},
                      {"mounts", std::move(mounts)},
                      {"network", SummariseNetwork(NetworkOf(policy))},
                      {"databases", SummariseDatabases(NetworkOf(policy))},
                      {"packages", policy.packages.stated ? Json(packages) : Json()},
                      {"preload", Json::Array(policy.preload.begin(), policy.preload.end())},
                      {"image", or_null(policy.image)},
                      {"docker", Json::Object{{"runtime", or_null(policy.docker_runtime)}}},
                      {"microvm", Json::Object{{"emulate", policy.emulate}}},
                      {"variables", Json::Object(policy.variables.begin(), policy.variables.end())},
                      {"monitor", SummariseMonitor(policy.monitor)},
                      {"audit", or_null(policy.audit_path)}};
}

}  // namespace stockade
