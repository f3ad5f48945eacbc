#include "policy/narrow_limits.h"

#include <algorithm>
#include <chrono>

#include "base/text.h"

namespace stockade {
namespace {

std::string Show(Duration value) { return FormatDuration(value); }
std::string Show(ByteSize value) { return FormatSize(value); }
std::string Show(const Json& number) { return number.Dump(); }

Failure Laxer(const Node& node, std::string_view theirs) {
  return node.Error(Concat("a client can only narrow the server's policy, which has ", theirs));
}

template <typename T>
Status Lower(const Node& table, std::string_view key, const Setting<T>& asked, Setting<T>& limit) {
  if (!asked.stated) return {};
  if (asked.value > limit.value) return Laxer(*table.Find(key), Show(limit.value));
  limit = asked;
  return {};
}

Status LowerAll(const Node& table, const Limits& asked, Limits& limits) {
  STOCKADE_CHECK(Lower(table, "timeout", asked.timeout, limits.timeout));
  STOCKADE_CHECK(Lower(table, "memory", asked.memory, limits.memory));
  STOCKADE_CHECK(Lower(table, "cpus", asked.cpus, limits.cpus));
  STOCKADE_CHECK(Lower(table, "processes", asked.processes, limits.processes));
  STOCKADE_CHECK(Lower(table, "disk", asked.disk, limits.disk));
  STOCKADE_CHECK(Lower(table, "output", asked.output, limits.output));
  return Lower(table, "approval", asked.approval, limits.approval);
}

// Over a longer period, the same rate lets more through at once.
bool IsWithin(const Rate& asked, const Rate& limit) {
  const auto per_second = [](const Rate& rate) {
    return static_cast<double>(rate.count) / std::chrono::duration<double>(rate.period).count();
  };
  return per_second(asked) <= per_second(limit) && asked.count <= limit.count;
}

// MonitorAction runs from the strictest to the laxest.
Status Tighten(const Node& node, const MonitorPolicy& asked, MonitorPolicy& monitor) {
  if (node.key == "action") {
    if (asked.action > monitor.action) return Laxer(node, Quoted(NameOf(monitor.action)));
    monitor.action = asked.action;
  } else if (node.key == "baseline") {
    const MonitorAction theirs = monitor.baseline.value;
    if (asked.baseline.value > theirs) return Laxer(node, Quoted(NameOf(theirs)));
    monitor.baseline = asked.baseline;
  } else if (node.key == "max_syscall_rate") {
    const std::optional<Rate>& theirs = monitor.max_syscall_rate;
    if (theirs && !IsWithin(*asked.max_syscall_rate, *theirs))
      return Laxer(node, FormatRate(*theirs));
    monitor.max_syscall_rate = asked.max_syscall_rate;
  } else if (node.key == "trace") {
    if (monitor.trace && !asked.trace) return Laxer(node, "true");
    monitor.trace = asked.trace;
  } else {
    if (asked.interval > monitor.interval) return Laxer(node, Show(monitor.interval));
    monitor.interval = asked.interval;
  }
  return {};
}

Status TightenAll(const Node& table, const MonitorPolicy& asked, MonitorPolicy& monitor) {
  for (const Node& node : table.children) STOCKADE_CHECK(Tighten(node, asked, monitor));
  if (!monitor.trace && monitor.NeedsSyscalls()) {
    return table.Error("the server's policy counts no system calls: add trace = true");
  }
  if (monitor.action == MonitorAction::kReport && monitor.baseline.value == MonitorAction::kKill) {
    return table.Error(R"(the server's policy kills nothing: add action = "kill")");
  }
  return {};
}

}  // namespace

Status NarrowLimits(const Node& root, const Policy& asked, Policy& policy) {
  if (const Node* list = root.Find("tiers")) {
    Names theirs;
    for (const Tier tier : policy.tiers.value) theirs.push_back(NameOf(tier));
    for (const Tier tier : asked.tiers.value) {
      if (std::ranges::count(theirs, NameOf(tier)) == 0) return Laxer(*list, Join(theirs));
    }
    policy.tiers = asked.tiers;
  }
  if (const Node* table = root.Find("limits")) {
    STOCKADE_CHECK(LowerAll(*table, asked.limits, policy.limits));
  }
  if (const Node* table = root.Find("monitor")) {
    STOCKADE_CHECK(TightenAll(*table, asked.monitor, policy.monitor));
  }
  // Left unstated, these two would be only defaults, which a caller may go beyond.
  policy.tiers.stated = true;
  policy.limits.timeout.stated = true;
  return {};
}

}  // namespace stockade
