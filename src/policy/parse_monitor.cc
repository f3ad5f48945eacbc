#include "policy/parse_monitor.h"

#include <algorithm>
#include <chrono>
#include <initializer_list>

#include "base/text.h"

namespace stockade {
namespace {

using enum MonitorAction;

Result<MonitorAction> ParseAction(const Node& node, std::initializer_list<MonitorAction> valid) {
  std::string choices;
  for (const MonitorAction action : valid) {
    if (node.kind == Node::Kind::kString && ToLower(Trim(node.text)) == NameOf(action))
      return action;
    choices += Concat(choices.empty() ? "\"" : " or \"", NameOf(action), '"');
  }
  return node.Error(Concat("expected ", choices));
}

Status ParseKey(const Node& node, MonitorPolicy& monitor) {
  if (node.key == "action") {
    STOCKADE_TRY(monitor.action, ParseAction(node, {kKill, kReport}));
  } else if (node.key == "baseline") {
    STOCKADE_TRY(monitor.baseline.value, ParseAction(node, {kReport, kKill, kOff}));
    monitor.baseline.stated = true;
  } else if (node.key == "max_syscall_rate") {
    STOCKADE_TRY(monitor.max_syscall_rate, node.Parsed(ParseRate));
  } else if (node.key == "trace") {
    STOCKADE_TRY(monitor.trace, node.Boolean());
  } else {
    STOCKADE_TRY(monitor.interval, node.Parsed(ParseDuration));
    if (monitor.interval < std::chrono::milliseconds(200))
      return node.Error("must be at least 200ms");
  }
  return {};
}

}  // namespace

std::string_view NameOf(MonitorAction action) {
  if (action == kOff) return "off";
  return action == kKill ? "kill" : "report";
}

Status ParseMonitor(const Node& table, MonitorPolicy& monitor) {
  STOCKADE_CHECK(table.ExpectKeys({"action", "max_syscall_rate", "baseline", "interval", "trace"}));
  for (const Node& node : table.children) STOCKADE_CHECK(ParseKey(node, monitor));
  if (!monitor.trace && monitor.NeedsSyscalls()) {
    return table.Find("trace")->Error(
        "without it no system call is counted: remove it, or max_syscall_rate and baseline");
  }
  if (monitor.action == kReport && monitor.baseline.value == kKill) {
    return table.Find("baseline")
        ->Error(R"(with action = "report" nothing is killed: make both "kill", or both "report")");
  }
  return {};
}

}  // namespace stockade
