#include "policy/tool_rule.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/text.h"
#include "policy/marks.h"
#include "policy/node.h"
#include "policy/parse_constraint.h"
#include "policy/spelling.h"

namespace stockade {
namespace {

constexpr size_t kMaxPatternSize = 256;

Result<ArgumentRef> Refer(const Node& node, std::vector<std::string> path) {
  STOCKADE_TRY(const std::vector<std::string> names, FieldNames(node));
  path.insert(path.end(), names.begin(), names.end());
  std::string name = EscapeForTerminal(Join(path, "."));
  return ArgumentRef{std::move(path), std::move(name), node.Path(), node.Where()};
}

// Follows dotted keys down, so that each condition, and each denial, is about one argument.
Status ParseConditions(const Node& table, const std::vector<std::string>& outer, Purpose purpose,
                       std::vector<ArgumentCondition>& conditions) {
  STOCKADE_CHECK(table.ExpectTable());
  for (const Node& node : table.children) {
    STOCKADE_TRY(ArgumentRef argument, Refer(node, outer));
    if (HoldsOnlyFields(node)) {
      STOCKADE_CHECK(ParseConditions(node, argument.path, purpose, conditions));
      continue;
    }
    STOCKADE_TRY(ConstraintPtr constraint, ParseConstraint(node, purpose));
    conditions.push_back({std::move(argument), std::move(constraint)});
  }
  return {};
}

Status ParseTotals(const Node& table, const std::vector<std::string>& outer,
                   std::vector<TotalLimit>& totals) {
  if (table.kind != Node::Kind::kTable) {
    return table.Error("expected a table of arguments and their limits, as in { amount = 2500 }");
  }
  for (const Node& node : table.children) {
    STOCKADE_TRY(ArgumentRef argument, Refer(node, outer));
    if (node.kind == Node::Kind::kTable && !node.children.empty()) {
      STOCKADE_CHECK(ParseTotals(node, argument.path, totals));
      continue;
    }
    STOCKADE_TRY(Number limit, node.ExactNumber());
    if (limit.negative()) return node.Error("a total cannot be negative");
    totals.push_back({std::move(argument), std::move(limit)});
  }
  return {};
}

Status ParseApproval(const Node& node, ToolRule& rule) {
  if (node.kind == Node::Kind::kBoolean) {
    rule.always_ask = node.text == "true";
    return {};
  }
  if (node.kind != Node::Kind::kTable || node.children.empty()) {
    return node.Error(R"(expected true, false, or conditions such as { amount = ">500" })");
  }
  return ParseConditions(node, {}, Purpose::kAskApproval, rule.ask_when);
}

Status ParseKey(const Node& node, ToolRule& rule) {
  if (node.key == "arguments") return ParseConditions(node, {}, Purpose::kAllow, rule.arguments);
  if (node.key == "total") return ParseTotals(node, {}, rule.totals);
  if (node.key == "approval") return ParseApproval(node, rule);
  if (node.key == "max_calls") {
    STOCKADE_TRY(rule.max_calls, node.Count());
  } else if (node.key == "rate") {
    STOCKADE_TRY(rule.rate, node.Parsed(ParseRate));
  } else if (node.key == "marks") {
    STOCKADE_TRY(rule.marks, node.Strings());
  } else if (node.key == "unless_marked") {
    STOCKADE_TRY(rule.unless_marked, node.Strings());
  } else if (node.key == "optional") {
    STOCKADE_TRY(rule.optional, node.Boolean());
  }
  return {};
}

Status CheckKeys(const Node& entry) {
  const Names keys = {"arguments", "max_calls", "rate",          "total",
                      "approval",  "marks",     "unless_marked", "optional"};
  // TOML reads [tools.github.search] as a table inside the rule for "github".
  for (const Node& node : entry.children) {
    const auto resembles = [&node](std::string_view key) {
      return SpellingDistance(node.key, key) <= 2;
    };
    if (node.kind == Node::Kind::kTable && std::ranges::none_of(keys, resembles)) {
      return node.Error(Concat("unknown key", Suggest(node.key, keys),
                               " (A tool's name with a dot needs quotes: [tools.",
                               Quoted(Concat(entry.key, '.', node.key)), "].)"));
    }
  }
  return entry.ExpectKeys(keys);
}

}  // namespace

Result<ToolRule> ToolRule::Parse(const Node& entry) {
  if (entry.key.empty() || entry.key.size() > kMaxPatternSize ||
      EscapeForTerminal(entry.key) != entry.key) {
    return entry.Error("this is not a tool's name, nor a glob");
  }
  if (entry.kind != Node::Kind::kTable) {
    return entry.Error("expected a table: {} allows the tool, and { max_calls = 0 } denies it");
  }
  STOCKADE_CHECK(CheckKeys(entry));
  ToolRule rule{.pattern = entry.key, .rule = entry.Path(), .where = entry.Where()};
  for (const Node& node : entry.children) STOCKADE_CHECK(ParseKey(node, rule));
  return rule;
}

bool ToolRule::IsGlob() const { return pattern.find_first_of("*?[") != std::string::npos; }

bool ToolRule::Matches(const std::string& tool) const {
  return tool == pattern || (IsGlob() && fnmatch(pattern.c_str(), tool.c_str(), FNM_NOESCAPE) == 0);
}

std::vector<std::string> ToolRule::Describe() const {
  const std::string shared =
      IsGlob() ? Concat(", across all tools that match ", Quoted(pattern)) : "";
  std::vector<std::string> lines;
  lines.reserve(arguments.size());
  for (const auto& [argument, constraint] : arguments) {
    lines.push_back(Concat(argument.name, " must be ", constraint->Describe()));
  }
  if (max_calls == 0) {
    lines.emplace_back("No call is allowed");
  } else if (max_calls) {
    lines.push_back(Concat("At most ", *max_calls, *max_calls == 1 ? " call" : " calls", shared));
  }
  if (rate) lines.push_back(Concat("A rate of at most ", FormatRate(*rate), shared));
  for (const auto& [argument, limit] : totals) {
    lines.push_back(Concat("The sum of ", argument.name, " over all calls may not exceed ",
                           limit.ToString(), shared));
  }
  if (always_ask) lines.emplace_back("Each call needs approval");
  for (const auto& [argument, constraint] : ask_when) {
    lines.push_back(Concat("Needs approval when ", argument.name, " is ", constraint->Describe()));
  }
  DescribeMarks(marks, unless_marked, lines);
  return lines;
}

}  // namespace stockade
