#include "policy/narrow.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "policy/marks.h"
#include "policy/mcp_server.h"
#include "policy/narrow_limits.h"
#include "policy/network.h"
#include "policy/node.h"
#include "policy/parse_tree.h"
#include "policy/pattern_budget.h"
#include "policy/surroundings.h"

namespace stockade {
namespace {

// A client's package presets stand for the operator's, so no package client is asked.
class NoSurroundings final : public Surroundings {
 public:
  bool Excuse(const Failure& /*lack*/) const override { return true; }
};

// All that names something of the host's, by the table that it stands in.
const std::vector<std::pair<std::string_view, Names>> kOperatorsKeys = {
    {"", {"secrets", "audit", "docker", "microvm"}},
    {"environment", {"image", "packages", "preload"}},
    {"network", {"internal", "proxy", "no_proxy", "certificate_authority"}}};

const Node& At(const Node& table, std::string_view key) {
  static const Node kAbsent;
  const Node* found = key.empty() ? &table : table.Find(key);
  return found != nullptr ? *found : kAbsent;
}

bool AreSame(const Node& one, const Node& other) {
  if (one.kind != other.kind || one.text != other.text) return false;
  if (one.kind != Node::Kind::kTable)
    return std::ranges::equal(one.children, other.children, AreSame);
  return one.children.size() == other.children.size() &&
         std::ranges::all_of(one.children, [&other](const Node& child) {
           const Node* twin = other.Find(child.key);
           return twin != nullptr && AreSame(child, *twin);
         });
}

Failure OperatorsOnly(const Node& node) {
  return node.Error(
      "only the server's operator can set this: remove it, or write it exactly as "
      "the server's policy does");
}

Status CheckRepeats(const Node& asked, const Node& outer) {
  for (const auto& [table, keys] : kOperatorsKeys) {
    for (const std::string_view key : keys) {
      const Node* node = At(asked, table).Find(key);
      if (node != nullptr && !AreSame(*node, At(At(outer, table), key)))
        return OperatorsOnly(*node);
    }
  }
  // Even a header without a secret could undo a rule, as X-HTTP-Method-Override does.
  for (const Node& rule : At(At(asked, "network"), "rules").children) {
    const auto repeats = [&rule](const Node& other) { return AreSame(rule, other); };
    if (rule.Find("headers") != nullptr &&
        std::ranges::none_of(At(At(outer, "network"), "rules").children, repeats)) {
      return OperatorsOnly(*rule.Find("headers"));
    }
  }
  return {};
}

void Remove(Node& table, const Names& keys) {
  std::erase_if(table.children,
                [&keys](const Node& node) { return std::ranges::count(keys, node.key) > 0; });
}

// What is left cannot make the parser read, run or resolve anything.
void RemoveOperatorsKeys(Node& root) {
  Remove(root, {"mounts", "databases", "mcp"});
  for (const auto& [table, keys] : kOperatorsKeys) {
    if (table.empty()) Remove(root, keys);
    for (Node& section : root.children) {
      if (section.key == table) Remove(section, keys);
    }
  }
  for (Node& section : root.children) {
    for (Node& list : section.children) {
      if (section.key != "network" || list.key != "rules") continue;
      for (Node& rule : list.children) Remove(rule, {"headers"});
    }
  }
  root.Relink();
}

// Keeps the entries that the client's table names.
template <typename Entry, typename NameOfEntry>
Status Select(const Node* asked, const Node& outer, std::vector<Entry>& entries, NameOfEntry name) {
  if (asked == nullptr) return {};
  STOCKADE_CHECK(asked->ExpectTable());
  for (const Node& node : asked->children) {
    STOCKADE_CHECK(node.ExpectTable());
    const Node* theirs = outer.Find(node.key);
    if (theirs == nullptr) return node.Error("the server's policy has none of this name");
    if (!node.children.empty() && !AreSame(node, *theirs)) {
      return node.Error("only the server's operator can define this: leave its table empty");
    }
  }
  std::erase_if(entries, [&](const Entry& entry) { return asked->Find(name(entry)) == nullptr; });
  return {};
}

bool NamesHostOf(const Node& host, const Mount& mount, const Node& outer) {
  return host.text == mount.host || std::ranges::any_of(outer.children, [&](const Node& entry) {
           const Result<GuestPath> guest = GuestPath::Parse(At(entry, "guest").text);
           return guest.ok() && *guest == mount.guest && AreSame(host, At(entry, "host"));
         });
}

Result<Mount> ChooseMount(const Node& entry, const Node& outer, const std::vector<Mount>& mounts) {
  STOCKADE_CHECK(entry.ExpectKeys({"host", "guest", "write"}));
  const Result<GuestPath> guest = GuestPath::Parse(At(entry, "guest").text);
  const auto found = guest.ok() ? std::ranges::find(mounts, *guest, &Mount::guest) : mounts.end();
  if (found == mounts.end())
    return entry.Error("the server's policy has no mount at this guest path");
  if (const Node* host = entry.Find("host");
      host != nullptr && !NamesHostOf(*host, *found, outer)) {
    return OperatorsOnly(*host);
  }
  Mount mount{.host = found->host, .guest = found->guest};
  if (const Node* write = entry.Find("write")) {
    STOCKADE_TRY(mount.write, write->Boolean());
    if (mount.write && !found->write)
      return write->Error("the server's policy mounts it read-only");
  }
  return mount;
}

Status SelectMounts(const Node* asked, const Node& outer, std::vector<Mount>& mounts) {
  if (asked == nullptr) return {};
  if (asked->kind != Node::Kind::kList) {
    return asked->Error("expected a list of tables; in TOML, start each with [[mounts]]");
  }
  std::vector<Mount> chosen;
  for (const Node& entry : asked->children) {
    STOCKADE_TRY(Mount mount, ChooseMount(entry, outer, mounts));
    if (std::ranges::count(chosen, mount.guest, &Mount::guest) > 0) {
      return entry.Error(Concat(Quoted(mount.guest.text()), " is mounted twice"));
    }
    chosen.push_back(std::move(mount));
  }
  // A mount inside a chosen one may be there to cover or protect a part of it, so it stays.
  std::vector<Mount> kept;
  for (Mount& mount : mounts) {
    const auto same = std::ranges::find(chosen, mount.guest, &Mount::guest);
    const auto holds = [&mount](const Mount& other) { return other.guest.Contains(mount.guest); };
    mount.write = same != chosen.end() && same->write;
    if (std::ranges::any_of(chosen, holds)) kept.push_back(std::move(mount));
  }
  // A guest is kept from redirecting the host paths of its own mounts only.
  if (kept.size() < mounts.size() && std::ranges::any_of(kept, &Mount::write)) {
    return asked->Error("to keep a mount writable, list all of the server's mounts, or none");
  }
  mounts = std::move(kept);
  return {};
}

Status CheckHosts(const Node& table, const NetworkPolicy& asked, const NetworkPolicy& outer) {
  std::vector<HostPattern> wanted;
  wanted.reserve(asked.allow.size() + asked.rules.size());
  for (const AllowedHost& entry : asked.allow) wanted.push_back(entry.pattern);
  for (const NetworkRule& rule : asked.rules) wanted.push_back(rule.host);
  for (const HostPattern& pattern : wanted) {
    const auto covers = [&pattern](const HostPattern& granted) { return granted.Covers(pattern); };
    if (std::ranges::none_of(outer.allow, covers, &AllowedHost::pattern) &&
        std::ranges::none_of(outer.rules, covers, &NetworkRule::host)) {
      return table.Error(Concat("the server's policy does not allow ", Quoted(pattern.ToString())));
    }
  }
  return {};
}

Status NarrowHosts(const Node& table, NetworkPolicy asked, NetworkPolicy& network) {
  STOCKADE_CHECK(CheckHosts(table, asked, network));
  const Node* allow = table.Find("allow");
  if (allow == nullptr && table.Find("rules") == nullptr) {
    asked.allow = network.allow;
    for (const NetworkRule& rule : network.rules) asked.allow.push_back({rule.host});
  } else if (allow != nullptr) {
    STOCKADE_TRY(const std::vector<std::string> names, allow->Strings());
    for (const std::string_view preset : {"pypi", "npm", "apt"}) {
      const auto is_it = [preset](const std::string& name) {
        return ToLower(Trim(name)) == preset;
      };
      if (std::ranges::none_of(names, is_it)) continue;
      const size_t before = asked.allow.size();
      std::ranges::copy_if(network.allow, std::back_inserter(asked.allow), is_it,
                           &AllowedHost::preset);
      if (asked.allow.size() == before) {
        return allow->Error(Concat("the server's policy does not allow ", Quoted(preset)));
      }
    }
  }
  network.narrower = std::make_shared<const NetworkPolicy>(std::move(asked));
  return {};
}

Status NarrowNetwork(const Node& root, const Policy& asked, const Node& outer, Policy& policy) {
  if (root.Find("network") == nullptr && root.Find("databases") == nullptr) return {};
  NetworkPolicy network = policy.network ? *policy.network : NetworkPolicy();
  STOCKADE_CHECK(Select(root.Find("databases"), At(outer, "databases"), network.databases,
                        [](const Database& database) { return database.name; }));
  if (const Node* table = root.Find("network")) {
    STOCKADE_CHECK(NarrowHosts(*table, *asked.network, network));
  }
  policy.network = std::make_shared<const NetworkPolicy>(std::move(network));
  return {};
}

Status AddVariables(const Node& root, const Policy& asked, Policy& policy) {
  for (const auto& variable : asked.variables) {
    const auto theirs = std::ranges::find_if(
        policy.variables, [&variable](const auto& one) { return one.first == variable.first; });
    if (theirs == policy.variables.end()) {
      policy.variables.push_back(variable);
    } else if (theirs->second != variable.second) {
      return OperatorsOnly(At(At(At(root, "environment"), "variables"), variable.first));
    }
  }
  return {};
}

Result<std::unique_ptr<Node>> ReadAsked(const PolicySource& asked) {
  if ((asked.document ? asked.document->Dump() : asked.data).size() > OuterPolicy::kMaxAskedSize) {
    return Failure{ErrorCode::kPolicy, "a server takes a policy of at most 64KiB"};
  }
  return Node::Read({.path = asked.path, .data = asked.data, .document = asked.document});
}

}  // namespace

Result<Policy> OuterPolicy::Narrow(const PolicySource& asked) const {
  STOCKADE_TRY(const std::unique_ptr<Node> root, ReadAsked(asked));
  STOCKADE_CHECK(CheckRepeats(*root, *written));
  STOCKADE_CHECK(PatternBudget().SpendOnPolicy(*root));
  Node rest = *root;
  RemoveOperatorsKeys(rest);
  STOCKADE_TRY(const Policy own, ParseTree(rest, {}, NoSurroundings()));
  STOCKADE_CHECK(CheckMarksAreSet(*root, written.get()));

  Policy narrowed = *policy;
  narrowed.outer = policy;
  narrowed.tools = own.tools;
  STOCKADE_CHECK(AddVariables(*root, own, narrowed));
  STOCKADE_CHECK(NarrowLimits(*root, own, narrowed));
  STOCKADE_CHECK(SelectMounts(root->Find("mounts"), At(*written, "mounts"), narrowed.mounts));
  STOCKADE_CHECK(Select(root->Find("mcp"), At(*written, "mcp"), narrowed.mcp_servers,
                        [](const auto& server) { return server->name; }));
  STOCKADE_CHECK(NarrowNetwork(*root, own, *written, narrowed));
  return narrowed;
}

}  // namespace stockade
