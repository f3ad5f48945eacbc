#include "policy/policy.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "base/text.h"
#include "policy/host_path.h"
#include "policy/marks.h"
#include "policy/mounts.h"
#include "policy/node.h"
#include "policy/parse_monitor.h"
#include "policy/parse_network.h"
#include "policy/parse_tree.h"
#include "policy/parse_walls.h"
#include "policy/requirement.h"
#include "policy/spelling.h"
#include "policy/surroundings.h"
#include "policy/tool_rule.h"

namespace stockade {
namespace {

constexpr size_t kMaxToolRules = 10'000;
constexpr size_t kMaxPreloaded = 256;
constexpr std::array<std::string_view, 5> kTierNames = {"wasm", "process", "docker", "gvisor",
                                                        "microvm"};

Failure Invalid(std::string message) { return {ErrorCode::kPolicy, std::move(message)}; }

Result<ByteSize> ParseMemory(std::string_view text) {
  STOCKADE_TRY(const ByteSize size, ParseSize(text));
  if (size.bytes < 1'000'000) return Invalid("must be at least 1MB");
  return size;
}

Result<double> ParseCpus(std::string_view written) {
  const std::string_view text = Trim(written);
  double cpus = 0;
  const char* end = std::from_chars(text.begin(), text.end(), cpus).ptr;
  if (end == text.end() && cpus >= 0.01 && cpus <= 4096) return cpus;
  return Invalid(Concat(Quoted(text), " is not a number from 0.01 to 4096, such as 0.5 or 2"));
}

template <typename T>
Status State(Setting<T>& setting, Result<T> value) {
  if (!value.ok()) return value.failure();
  setting = {*std::move(value), true};
  return {};
}

Status ParseLimit(const Node& node, Limits& limits) {
  if (node.key == "timeout") return State(limits.timeout, node.Parsed(ParseTimeLimit));
  if (node.key == "approval") return State(limits.approval, node.Parsed(ParseTimeLimit));
  if (node.key == "memory") return State(limits.memory, node.Parsed(ParseMemory));
  if (node.key == "disk") return State(limits.disk, node.Parsed(ParseSize));
  if (node.key == "output") return State(limits.output, node.Parsed(ParseSize));
  if (node.key == "cpus") return State(limits.cpus, node.Parsed(ParseCpus));
  STOCKADE_CHECK(State(limits.processes, node.Count()));
  if (limits.processes.value == 0) return node.Error("must be at least 1");
  return {};
}

Status ParseLimits(const Node& table, Limits& limits) {
  STOCKADE_CHECK(
      table.ExpectKeys({"timeout", "memory", "cpus", "processes", "disk", "output", "approval"}));
  for (const Node& node : table.children) STOCKADE_CHECK(ParseLimit(node, limits));
  return {};
}

Result<std::vector<Tier>> ParseTiers(const Node& list) {
  STOCKADE_TRY(const std::vector<std::string> names, list.Strings());
  if (names.empty()) return list.Error("list at least one tier");
  std::vector<Tier> tiers;
  for (const std::string& name : names) {
    const Result<Tier> tier = ParseTier(name);
    if (!tier.ok()) return list.Error(tier.failure().message);
    if (std::ranges::count(tiers, *tier) == 0) tiers.push_back(*tier);
  }
  return tiers;
}

Result<std::vector<std::shared_ptr<const ToolRule>>> ParseTools(const Node& table) {
  if (table.kind != Node::Kind::kTable) {
    return table.Error("expected a table with an entry for each tool, as in [tools.get_weather]");
  }
  if (table.children.size() > kMaxToolRules) {
    return table.Error(Concat("there are more than ", kMaxToolRules, " rules"));
  }
  std::vector<std::shared_ptr<const ToolRule>> rules;
  for (const Node& entry : table.children) {
    STOCKADE_TRY(ToolRule rule, ToolRule::Parse(entry));
    rules.push_back(std::make_shared<const ToolRule>(std::move(rule)));
  }
  return rules;
}

bool IsModuleName(std::string_view name) {
  char before = '.';
  for (const unsigned char letter : name) {
    const bool starts = std::isalpha(letter) != 0 || letter == '_';
    if (!starts && (before == '.' || (std::isdigit(letter) == 0 && letter != '.'))) return false;
    before = static_cast<char>(letter);
  }
  return before != '.';
}

Result<std::vector<std::string>> ParsePreload(const Node& list) {
  STOCKADE_TRY(const std::vector<std::string> written, list.Strings());
  if (written.size() > kMaxPreloaded) {
    return list.Error(Concat("there are more than ", kMaxPreloaded, " modules"));
  }
  std::vector<std::string> modules;
  for (const std::string& text : written) {
    const std::string name(Trim(text));
    if (!IsModuleName(name)) {
      return list.Error(Concat(Quoted(text),
                               " is not a module's name. Write what follows `import`, such as "
                               "\"sklearn\" or \"matplotlib.pyplot\""));
    }
    if (std::ranges::count(modules, name) == 0) modules.push_back(name);
  }
  return modules;
}

Status ParseEnvironment(const Node& table, std::string_view directory, Policy& policy) {
  STOCKADE_CHECK(table.ExpectKeys({"variables", "packages", "preload", "image"}));
  if (const Node* list = table.Find("preload")) {
    STOCKADE_TRY(policy.preload, ParsePreload(*list));
  }
  if (const Node* image = table.Find("image")) {
    STOCKADE_TRY(policy.image, ParseImage(*image, directory));
  }
  if (const Node* list = table.Find("packages")) {
    STOCKADE_TRY(const std::vector<std::string> written, list->Strings());
    const Status parsed = State(policy.packages, ParseRequirements(written));
    if (!parsed.ok()) return list->Error(parsed.failure().message);
  }
  const Node* variables = table.Find("variables");
  if (variables == nullptr) return {};
  STOCKADE_CHECK(variables->ExpectTable());
  for (const Node& node : variables->children) {
    STOCKADE_CHECK(node.ExpectVariableName());
    // An unquoted 3.10 would become "3.1".
    const bool whole = node.kind == Node::Kind::kNumber &&
                       node.text.find_first_not_of("-0123456789") == std::string::npos;
    if (!whole && node.kind != Node::Kind::kBoolean) STOCKADE_CHECK(node.String());
    if (node.text.find("${secret:") != std::string::npos) {
      return node.Error("a secret cannot go in a variable, where the guest would read it");
    }
    policy.variables.emplace_back(node.key, node.text);
  }
  return {};
}

Status ParseAudit(const Node& table, std::string_view directory, Policy& policy) {
  STOCKADE_CHECK(table.ExpectKeys({"path"}));
  const Node* path = table.Find("path");
  if (path == nullptr) return {};
  STOCKADE_CHECK(path->String());
  Result<std::string> resolved = ResolveHostPath(directory, path->text);
  if (!resolved.ok()) return path->Error(resolved.failure().message);
  policy.audit_path = *std::move(resolved);
  return {};
}

Status ParseSection(const Node& node, std::string_view directory, Policy& policy) {
  if (node.key == "tiers") return State(policy.tiers, ParseTiers(node));
  if (node.key == "limits") return ParseLimits(node, policy.limits);
  if (node.key == "tools") return State(policy.tools, ParseTools(node));
  if (node.key == "environment") return ParseEnvironment(node, directory, policy);
  if (node.key == "docker") return ParseDocker(node, policy);
  if (node.key == "microvm") return ParseMicrovm(node, policy);
  if (node.key == "monitor") return ParseMonitor(node, policy.monitor);
  if (node.key == "audit") return ParseAudit(node, directory, policy);
  if (node.key == "mounts") {
    STOCKADE_TRY(policy.mounts, ParseMounts(node, directory));
  }
  return {};
}

// Before all else: a later version's keys are no spelling mistakes.
Status CheckVersion(const Node* node) {
  if (node == nullptr) return {};
  STOCKADE_TRY(const int64_t version, node->Count());
  if (version != 1) return node->Error(Concat("this release reads version 1, not ", version));
  return {};
}

Status ApplyOverrides(const PolicyOverrides& given, Policy& policy) {
  const auto named = []<typename T>(std::string_view option, Result<T> value) -> Result<T> {
    if (value.ok()) return value;
    return Invalid(Concat(option, ": ", value.failure().message));
  };
  Limits& limits = policy.limits;
  if (given.timeout) {
    STOCKADE_CHECK(State(limits.timeout, named("--timeout", ParseTimeLimit(*given.timeout))));
  }
  if (given.memory) {
    STOCKADE_CHECK(State(limits.memory, named("--memory", ParseMemory(*given.memory))));
  }
  if (given.cpus) STOCKADE_CHECK(State(limits.cpus, named("--cpus", ParseCpus(*given.cpus))));
  if (given.audit) {
    STOCKADE_TRY(policy.audit_path,
                 named("--audit", ResolveHostPath(given.directory, *given.audit)));
  }
  return OverrideMounts(given, policy.mounts);
}

}  // namespace

std::string_view NameOf(Tier tier) { return kTierNames.at(static_cast<size_t>(tier)); }

Result<Tier> ParseTier(std::string_view name) {
  const auto* found = std::ranges::find(kTierNames, ToLower(Trim(name)));
  if (found != kTierNames.end()) return static_cast<Tier>(found - kTierNames.begin());
  return Invalid(
      Concat("unknown tier ", Quoted(name), Suggest(name, {kTierNames.begin(), kTierNames.end()})));
}

Result<Policy> Policy::Parse(const PolicySource& source) { return Parse(source, Surroundings()); }

Result<Policy> Policy::Parse(const PolicySource& source, const Surroundings& surroundings) {
  STOCKADE_TRY(const std::unique_ptr<Node> root, Node::Read(source));
  STOCKADE_TRY(Policy policy, ParseTree(*root, source, surroundings));
  STOCKADE_CHECK(CheckMarksAreSet(*root));
  return policy;
}

Result<Policy> ParseTree(const Node& root, const PolicySource& source,
                         const Surroundings& surroundings) {
  STOCKADE_CHECK(CheckVersion(root.Find("version")));
  STOCKADE_CHECK(
      root.ExpectKeys({"version", "tiers", "limits", "tools", "mounts", "network", "databases",
                       "mcp", "secrets", "environment", "audit", "docker", "microvm", "monitor"}));
  Policy policy;
  policy.emulate = surroundings.Variable("STOCKADE_EMULATE") == "1";  // Unless it is stated.
  if (source.path.starts_with('/')) {
    policy.path = source.path;
  } else if (!source.path.empty()) {
    const std::string name = source.path.substr(source.path.rfind('/') + 1);
    STOCKADE_TRY(policy.path, ResolveHostPath(source.directory, Concat("./", name)));
  }
  for (const Node& node : root.children) {
    STOCKADE_CHECK(ParseSection(node, source.directory, policy));
  }
  if (!policy.packages.value.empty() && policy.tiers.value == std::vector{Tier::kWasm}) {
    return root.Find("environment")
        ->Find("packages")
        ->Error("the wasm tier has no packages; add \"process\" to tiers, or remove this key");
  }
  if (!policy.preload.empty() && policy.tiers.value == std::vector{Tier::kWasm}) {
    return root.Find("environment")
        ->Find("preload")
        ->Error(
            "the wasm tier preloads nothing more; add \"process\" to tiers, or remove this key");
  }
  if (!policy.image.empty() && policy.tiers.value == std::vector{Tier::kWasm}) {
    return root.Find("environment")
        ->Find("image")
        ->Error("the wasm tier has no image; add \"process\" to tiers, or remove this key");
  }
  STOCKADE_CHECK(ApplyOverrides(source.overrides, policy));
  STOCKADE_CHECK(ParseNetwork(root, source, surroundings, policy));
  return policy;
}

}  // namespace stockade
