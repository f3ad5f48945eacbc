// Turns samples into verdicts. It is pure: docs/monitor.md has the rules in words.
#ifndef STOCKADE_MONITOR_DETECTOR_H_
#define STOCKADE_MONITOR_DETECTOR_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/figures.h"
#include "base/json.h"
#include "policy/policy.h"

namespace stockade {

inline constexpr Duration kSampleInterval = std::chrono::milliseconds(200);
// Older samples change no verdict.
inline constexpr Duration kLongestStorm = std::chrono::seconds(10);

struct Sample {
  Duration time{};
  uint32_t runs = 0;  // How many have started.
  Figures figures;
};

struct Anomaly {
  // The rule, the measurement and the usual value, in a sentence.
  std::string Message() const;
  Json ToJson() const;

  std::string_view rule;  // A literal, such as "monitor.max_syscall_rate".
  std::string what;       // "900 calls failed in 2s"
  Figure figure{};
  int64_t measured = 0;
  std::optional<int64_t> usual;  // System calls in a run.
  bool kills = false;
};

// The ceilings that are passed, and the storms that rage, at the last of `samples`.
std::vector<Anomaly> Detect(std::span<const Sample> samples, const MonitorPolicy& policy,
                            std::optional<int64_t> usual);

// For a run that has made `syscalls` so far.
std::optional<Anomaly> CompareWithUsual(int64_t syscalls, const MonitorPolicy& policy,
                                        std::optional<int64_t> usual);

}  // namespace stockade

#endif  // STOCKADE_MONITOR_DETECTOR_H_
