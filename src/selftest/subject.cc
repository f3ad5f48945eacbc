#include "selftest/subject.h"

#include <chrono>

namespace stockade::selftest {

Policy Subject::Bare() const {
  Policy bare = policy;
  bare.audit_path.clear();
  bare.mounts.clear();
  bare.network = nullptr;
  bare.tools = {};
  bare.variables.clear();
  bare.image.clear();
  bare.packages = {};
  bare.preload.clear();
  bare.limits = {.timeout = {std::chrono::minutes(2)}};
  // The monitor must neither stop a probe nor learn from it. A tier must still accept a ceiling.
  bare.monitor.action = MonitorAction::kReport;
  bare.monitor.baseline = {MonitorAction::kOff};
  return bare;
}

}  // namespace stockade::selftest
