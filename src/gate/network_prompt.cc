#include "gate/network_prompt.h"

#include <map>
#include <vector>

#include "base/text.h"
#include "policy/network.h"

namespace stockade {
namespace {

constexpr size_t kMaxListedHosts = 200;

std::string Item(std::string_view subject, const std::vector<std::string>& sentences) {
  const std::string rest = sentences.empty() ? "" : Concat(": ", Join(sentences, ". "), '.');
  return Concat("- ", EscapeForTerminal(Concat(subject, rest)), '\n');
}

std::string_view ClientFor(std::string_view language) {
  if (language == "python") return "`urllib.request`";
  return language == "javascript" ? "`fetch`" : "ordinary clients";
}

// What the operator's policy adds to a client's.
std::string DescribeOuterRules(const NetworkPolicy& outer) {
  std::string text;
  for (const NetworkRule& rule : outer.rules) {
    const std::vector<std::string> sentences = rule.Describe();
    if (!sentences.empty()) text += Item(Concat("If allowed, ", rule.host.ToString()), sentences);
  }
  const std::vector<std::string> overall = outer.allowance.Describe();
  return overall.empty() ? text : text + Item("Over all hosts", overall);
}

std::string DescribeHosts(const NetworkPolicy& policy, std::string_view language) {
  if (!policy.GrantsHosts()) return "";
  if (policy.narrower)
    return DescribeHosts(*policy.narrower, language) + DescribeOuterRules(policy);
  std::string text = Concat("\n## Network\n\nWith ", ClientFor(language),
                            " you can reach these hosts, and no others. A host without a port "
                            "means ports 80 and 443. A denial's message says what to change.\n\n");
  std::map<std::string, std::vector<std::string>> by_preset;
  for (const AllowedHost& entry : policy.allow) {
    by_preset[entry.preset].push_back(entry.pattern.ToString());
  }
  for (auto& [preset, hosts] : by_preset) {
    if (const size_t count = hosts.size(); count > kMaxListedHosts) {
      hosts.resize(kMaxListedHosts);
      hosts.push_back(Concat("and ", count - kMaxListedHosts, " more"));
    }
    text += Item(Concat(Join(hosts), preset.empty() ? "" : Concat(" (", preset, ')')), {});
  }
  for (const NetworkRule& rule : policy.rules) text += Item(rule.host.ToString(), rule.Describe());
  const std::vector<std::string> overall = policy.allowance.Describe();
  return overall.empty() ? text : text + Item("Over all hosts", overall);
}

std::string DescribeDatabases(const NetworkPolicy& policy) {
  if (policy.databases.empty()) return "";
  std::string text =
      "\n## Databases\n\nEach is PostgreSQL. Its URL is in the environment variable shown, and "
      "needs no password. Only queries that read, with built-in functions, are allowed.\n\n";
  for (const Database& database : policy.databases) {
    text += Item(Concat(database.name, ", in `", database.variable, '`'), database.Describe());
  }
  return text;
}

}  // namespace

std::string DescribeNetwork(const Policy& policy, std::string_view language) {
  if (policy.network == nullptr) return "";
  return DescribeHosts(*policy.network, language) + DescribeDatabases(*policy.network);
}

}  // namespace stockade
