#include "policy/marks.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "base/text.h"
#include "policy/node.h"
#include "policy/spelling.h"

namespace stockade {
namespace {

std::vector<const Node*> ListRules(const Node& root) {
  std::vector<const Node*> rules;
  const Node* network = root.Find("network");
  if (network != nullptr) rules.push_back(network);
  for (const Node* group : {root.Find("tools"), root.Find("databases"),
                            network != nullptr ? network->Find("rules") : nullptr}) {
    if (group == nullptr) continue;
    for (const Node& rule : group->children) rules.push_back(&rule);
  }
  return rules;
}

std::string ListMarks(const std::vector<std::string>& marks, std::string_view separator) {
  std::vector<std::string> quoted(marks.size());
  std::ranges::transform(marks, quoted.begin(), Quoted);
  return Join(quoted, separator);
}

}  // namespace

Status CheckMarksAreSet(const Node& root, const Node* outer) {
  std::vector<const Node*> rules = ListRules(root);
  if (outer != nullptr) std::ranges::copy(ListRules(*outer), std::back_inserter(rules));
  std::set<std::string> set;
  for (const Node* rule : rules) {
    const Node* node = rule->Find("marks");
    if (node == nullptr) continue;
    STOCKADE_TRY(const std::vector<std::string> marks, node->Strings());
    set.insert(marks.begin(), marks.end());
  }
  for (const Node* rule : rules) {
    const Node* node = rule->Find("unless_marked");
    if (node == nullptr) continue;
    STOCKADE_TRY(const std::vector<std::string> marks, node->Strings());
    for (const std::string& mark : marks) {
      if (set.contains(mark)) continue;
      return node->Error(
          Concat("no rule sets the mark ", Quoted(mark), Suggest(mark, {set.begin(), set.end()})));
    }
  }
  return {};
}

void DescribeMarks(const std::vector<std::string>& marks,
                   const std::vector<std::string>& unless_marked, std::vector<std::string>& lines) {
  if (!marks.empty()) lines.push_back(Concat("Marks the sandbox as ", ListMarks(marks, " and ")));
  if (!unless_marked.empty()) {
    lines.push_back(Concat("Denied once the sandbox is marked ", ListMarks(unless_marked, " or ")));
  }
}

}  // namespace stockade
