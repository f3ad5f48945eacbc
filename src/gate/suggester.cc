#include "gate/suggester.h"

#include <algorithm>

#include "base/guest_path.h"
#include "base/text.h"
#include "gate/guest_names.h"
#include "policy/database.h"
#include "policy/host.h"
#include "policy/policy.h"
#include "policy/request_path.h"
#include "policy/spelling.h"
#include "policy/value.h"

namespace stockade {
namespace {

// These keep the proposal within a policy's own limits, and within what a person would read.
constexpr size_t kMaxEntries = 200;
constexpr size_t kMaxItems = 20;
constexpr size_t kMaxText = 200;
constexpr size_t kMaxSandboxes = 100;
constexpr uint64_t kMaxSize = uint64_t{1} << 50U;
constexpr std::string_view kUnknownFolder = "./FILL-IN-THE-HOST-FOLDER";

template <typename Container, typename Key>
bool HasRoom(const Container& container, const Key& key, size_t most = kMaxEntries) {
  return container.size() < most || container.contains(key);
}

template <typename Item>
bool Insert(std::set<Item>& items, Item item, size_t most = kMaxEntries) {
  if (!HasRoom(items, item, most)) return false;
  items.insert(std::move(item));
  return true;
}

std::string Text(const Json& record, std::string_view key) {
  return std::string(record[key].StringOr(""));
}

// The key that a denial's rule ends in.
std::string KeyOf(const Json& denial) {
  return std::string(Split(denial["rule"].StringOr(""), '.').back());
}

bool IsPlain(std::string_view text) {
  return text.size() <= kMaxText && EscapeForTerminal(text) == text;
}

bool IsArgumentName(std::string_view name) {
  return IsPlain(name) && std::ranges::count(Split(name, '.'), "") == 0 &&
         ToLower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-.") ==
             std::string::npos;
}

// The argument that a rule such as "tools.pay.total.amount" names after `marker`; or empty.
std::string ArgumentAfter(const Json& denial, std::string_view marker) {
  const std::string rule = Text(denial, "rule");
  const size_t at = rule.find(marker);
  const std::string name = at == std::string::npos ? "" : rule.substr(at + marker.size());
  return IsArgumentName(name) ? name : "";
}

const Json& ArgumentOf(const Json& denial, std::string_view name) {
  const Names parts = Split(name, '.');
  const std::vector<std::string> path(parts.begin(), parts.end());
  return FieldAt(denial["arguments"], path);
}

bool SoundsInternal(const Host& host) {
  const Names labels = Split(host.text(), '.');
  const Names endings = {"localhost", "localdomain", "local", "internal", "lan", "arpa"};
  return labels.size() == 1 || std::ranges::count(endings, labels.back()) > 0;
}

Json MountAt(const std::string& folder) {
  return Json::Object{{"host", kUnknownFolder}, {"guest", folder}, {"write", true}};
}

Json RuleFor(const std::string& host,
             const std::set<std::pair<std::string, std::string>>& requests) {
  Json rule = Json::Object{{"host", host}};
  if (requests.empty()) return rule;
  std::set<std::string> methods;
  for (const auto& [method, path] : requests) methods.insert(method);
  Json::Array paths;
  for (const auto& [method, path] : requests) {
    paths.emplace_back(methods.size() == 1 ? path : Concat(method, ' ', path));
  }
  rule.Set("methods", Json::Array(methods.begin(), methods.end()));
  rule.Set("paths", std::move(paths));
  return rule;
}

}  // namespace

void Suggester::Add(const Json& record) {
  if (Text(record, "event") != "denied") return;
  ++denials_;
  const std::string kind = Text(record, "kind");
  if ((kind == "tool" && AddTool(record)) || (kind == "network" && AddNetwork(record)) ||
      (kind == "database" && AddDatabase(record)) || (kind == "file" && AddFile(record))) {
    return;
  }
  const std::string note = Concat("Nothing is proposed for ", Quoted(Text(record, "target")),
                                  ", which was denied by the rule ", Quoted(Text(record, "rule")));
  if (!Insert(unused_, note)) ++passed_over_;
}

bool Suggester::AddTool(const Json& denial) {
  const std::string name = Text(denial, "target");
  // A name with a glob's characters would allow other tools too.
  if (!CheckToolNames({name}).ok() || name.find_first_of("*?[") != std::string::npos ||
      !HasRoom(tools_, name)) {
    return false;
  }
  if (Text(denial, "rule") == "tools") {
    if (Text(denial, "message").find("there is no such tool") != std::string::npos) return false;
    ToolNeeds& needs = tools_[name];
    ++needs.calls;
    if (const Json::Object* arguments = FieldsOf(denial["arguments"])) {
      for (const auto& [argument, value] : *arguments) {
        if (argument.find('.') == std::string::npos) AddArgument(value, argument, needs);
      }
    }
    return true;
  }
  if (const std::string argument = ArgumentAfter(denial, ".arguments."); !argument.empty()) {
    if (!AddArgument(ArgumentOf(denial, argument), argument, tools_[name])) return false;
    Merge(denial, "add the values below to those that it allows");
    return true;
  }
  if (const std::string argument = ArgumentAfter(denial, ".total."); !argument.empty()) {
    return Raise(denial, ArgumentOf(denial, argument), tools_[name].totals, argument);
  }
  return KeyOf(denial) == "max_calls" && Raise(denial, 1, tools_[name].budgets, "max_calls");
}

bool Suggester::AddArgument(const Json& value, const std::string& name, ToolNeeds& needs) {
  const bool literal = value.boolean() != nullptr || value.integer() != nullptr ||
                       value.real() != nullptr ||
                       (value.string() != nullptr && IsPlain(*value.string()));
  if (!literal || !IsArgumentName(name) || !HasRoom(needs.values, name, kMaxItems)) return false;
  Json::Array& values = needs.values[name];
  if (std::ranges::count(values, value) == 0) {
    if (values.size() == kMaxItems) return false;
    values.push_back(value);
  }
  ++needs.given[name];
  return true;
}

bool Suggester::AddNetwork(const Json& denial) {
  const std::string rule = Text(denial, "rule");
  if (rule == "network.allow" || rule == "network.internal") return AddHost(denial);
  const std::string key = KeyOf(denial);
  const bool budget = key == "max_requests" || key == "max_upload";
  const Json amount = key == "max_upload" ? denial["size"] : Json(1);
  if (budget && rule == "network." + key) return Raise(denial, amount, network_, key);

  const Result<Endpoint> endpoint = Endpoint::Parse(Text(denial, "target"));
  if (!endpoint.ok() || !rule.starts_with("network.rules[")) return false;
  const std::string host = endpoint->ToString();
  if (!HasRoom(rules_, host)) return false;
  const std::optional<IpAddress>& address = endpoint->host.address();
  if (address && Classify(*address) != AddressClass::kPublic) {
    Insert(internal_, Concat('"', host, "\" is ", Describe(Classify(*address)),
                             ". Its rule below is for a policy that already allows it"));
  }
  if (budget) return Raise(denial, amount, rules_[host].budgets, key);
  if (key != "methods" && key != "paths") return false;

  const std::string method = Text(denial, "method");
  const std::string path = Text(denial, "path");
  const Json entry = RuleFor(host, {{method, path}});
  const Json document = Json::Object{{"network", Json::Object{{"rules", Json::Array{entry}}}}};
  const Result<PathPattern> pattern = PathPattern::Parse(Concat(method, ' ', path));
  if (!pattern.ok() || pattern->ToString() != Concat(method, ' ', path) || !IsPlain(path) ||
      path.find('*') != std::string::npos || !Policy::Parse({.document = document}).ok() ||
      !Insert(rules_[host].requests, {method, path}, 2 * kMaxItems)) {
    return false;
  }
  Merge(denial,
        "add the methods and paths below to its rule, as a second rule would only narrow it");
  return true;
}

bool Suggester::AddHost(const Json& denial) {
  // A lookup has no port, so the name stands alone, for the web's two.
  const bool lookup = Text(denial, "protocol") == "dns";
  const Result<Endpoint> endpoint =
      Endpoint::Parse(Text(denial, "target"), lookup ? kHttpsPort : 0);
  if (!endpoint.ok()) return false;
  const std::string entry = lookup ? endpoint->host.InUrl() : endpoint->ToString();
  const std::string host = Concat('"', entry, '"');
  const std::optional<IpAddress>& literal = endpoint->host.address();
  const std::optional<IpAddress> address =
      literal ? literal : IpAddress::Parse(Text(denial, "address"));
  AddressClass kind = address ? Classify(*address) : AddressClass::kPublic;
  if (kind == AddressClass::kPublic && Text(denial, "rule") == "network.internal") {
    kind = AddressClass::kOwn;
  }
  if (address && kind != AddressClass::kPublic) {
    const std::string reached = Endpoint{Host(*address), endpoint->port}.ToString();
    return Insert(internal_, Concat(host, literal ? "" : Concat(" led to \"", reached, "\", which"),
                                    " is ", Describe(kind)));
  }
  if (!literal && SoundsInternal(endpoint->host)) {
    return Insert(internal_, Concat(host, " is a name for internal use"));
  }
  return Insert(hosts_, entry);
}

bool Suggester::AddDatabase(const Json& denial) {
  const std::string name = Text(denial, "target");
  // Names that differ only in these ways would share a variable.
  const auto clashes = [&name](const auto& other) {
    return other.first != name && SpellingDistance(other.first, name) == 0;
  };
  if (!IsDatabaseName(name) || !HasRoom(databases_, name, kMaxItems) ||
      std::ranges::any_of(databases_, clashes)) {
    return false;
  }
  const std::string key = KeyOf(denial);
  if (key == "max_requests") return Raise(denial, 1, databases_[name].budgets, key);
  const std::string function = Text(denial, "function");
  if (key != "functions" || !IsFunctionName(function) ||
      !Insert(databases_[name].functions, function)) {
    return false;
  }
  Merge(denial, "add the functions below, once you know that each only reads. Keep your own url");
  return true;
}

bool Suggester::AddFile(const Json& denial) {
  const Result<GuestPath> path = GuestPath::Parse(Text(denial, "target"));
  if (Text(denial, "rule") != "mounts.write" || !path.ok() || !IsPlain(path->text())) return false;
  const size_t slash = path->text().rfind('/');
  const std::string folder = slash == 0 ? path->text() : path->text().substr(0, slash);
  const Json document = Json::Object{{"mounts", Json::Array{MountAt(folder)}}};
  if (!Policy::Parse({.directory = "/", .document = document}).ok() || !Insert(folders_, folder)) {
    return false;
  }
  Merge(denial, "fill in the host's folder for each mount below, which the log does not hold");
  return true;
}

// A budget is each sandbox's own, so the hungriest one decides.
bool Suggester::Raise(const Json& denial, const Json& amount, Budgets& budgets,
                      const std::string& key) {
  const std::optional<Number> limit = Number::Of(denial["limit"]);
  const std::optional<Number> more = Number::Of(amount);
  const auto usable = [](const std::optional<Number>& number) {
    return number && !number->negative() && number->IsModerate() &&
           *number < Number::Of(kMaxSize >> 1U);
  };
  const bool whole =
      !key.starts_with("max_") || (limit && more && limit->IsInteger() && more->IsInteger());
  if (!limit || !more || !usable(limit) || !usable(more) || !whole ||
      !HasRoom(budgets, key, kMaxItems)) {
    return false;
  }
  Budget& budget = budgets[key];
  const std::string sandbox = Abbreviate(Text(denial, "sandbox"), kMaxText);
  if (!HasRoom(budget.excess, sandbox, kMaxSandboxes)) budget.excess.erase(budget.excess.begin());
  Number& excess = budget.excess[sandbox];
  if (usable(excess + *more)) excess = excess + *more;
  budget.needed = std::max(budget.needed, *limit + excess);
  Merge(denial, "raise it to the amount below");
  return true;
}

void Suggester::Merge(const Json& denial, std::string_view how) {
  Insert(merges_, Concat("For ", Quoted(Text(denial, "rule")), ", ", how));
}

void Suggester::WriteBudgets(const Budgets& budgets, Json& table) {
  for (const auto& [key, budget] : budgets) {
    const Json amount = budget.needed.ToJson();
    const Json plain = amount.object() == nullptr ? amount : Json(budget.needed.ToString());
    table.Set(key, key == "max_upload" ? Json(Concat(budget.needed.ToString(), 'B')) : plain);
  }
}

Json Suggester::Tools() const {
  Json tools;
  for (const auto& [name, needs] : tools_) {
    Json entry;
    if (needs.calls > 0) entry.Set("max_calls", needs.calls);
    WriteBudgets(needs.budgets, entry);
    Json arguments;
    for (const auto& [argument, values] : needs.values) {
      if (needs.given.at(argument) >= needs.calls) arguments.Set(argument, values);
    }
    if (!arguments.is_null()) entry.Set("arguments", std::move(arguments));
    Json totals;
    WriteBudgets(needs.totals, totals);
    if (!totals.is_null()) entry.Set("total", std::move(totals));
    if (!entry.is_null()) tools.Set(name, std::move(entry));
  }
  return tools;
}

Json Suggester::Network() const {
  Json network;
  if (!hosts_.empty()) network.Set("allow", Json::Array(hosts_.begin(), hosts_.end()));
  WriteBudgets(network_, network);
  Json::Array rules;
  for (const auto& [host, needs] : rules_) {
    if (needs.requests.empty() && needs.budgets.empty()) continue;
    rules.push_back(RuleFor(host, needs.requests));
    WriteBudgets(needs.budgets, rules.back());
  }
  if (!rules.empty()) network.Set("rules", std::move(rules));
  return network;
}

Json Suggester::Databases() const {
  Json databases;
  for (const auto& [name, needs] : databases_) {
    if (needs.functions.empty() && needs.budgets.empty()) continue;
    Json entry = Json::Object{{"url", "${secret:FILL_IN_THE_URL}"}};
    if (!needs.functions.empty()) {
      entry.Set("functions", Json::Array(needs.functions.begin(), needs.functions.end()));
    }
    WriteBudgets(needs.budgets, entry);
    databases.Set(name, std::move(entry));
  }
  return databases;
}

Suggestion Suggester::Finish() const {
  Json::Array mounts(folders_.size());
  std::ranges::transform(folders_, mounts.begin(), MountAt);
  Json::Object policy = {{"version", 1},
                         {"tools", Tools()},
                         {"mounts", mounts.empty() ? Json() : Json(mounts)},
                         {"network", Network()},
                         {"databases", Databases()}};
  std::erase_if(policy, [](const auto& section) { return section.second.is_null(); });

  Suggestion suggestion{denials_,
                        std::move(policy),
                        {internal_.begin(), internal_.end()},
                        {merges_.begin(), merges_.end()}};
  suggestion.notes.insert(suggestion.notes.end(), unused_.begin(), unused_.end());
  if (passed_over_ > 0) {
    suggestion.notes.push_back(Concat("Nothing is proposed for ", passed_over_, " more denials"));
  }
  return suggestion;
}

}  // namespace stockade
