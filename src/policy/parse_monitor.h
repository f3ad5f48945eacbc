#ifndef STOCKADE_POLICY_PARSE_MONITOR_H_
#define STOCKADE_POLICY_PARSE_MONITOR_H_

#include "base/result.h"
#include "policy/node.h"
#include "policy/policy.h"

namespace stockade {

Status ParseMonitor(const Node& table, MonitorPolicy& monitor);

}  // namespace stockade

#endif  // STOCKADE_POLICY_PARSE_MONITOR_H_
