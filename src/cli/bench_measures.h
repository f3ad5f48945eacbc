// Measures a tier by using it, as any caller would. All times are the host's.
#ifndef STOCKADE_CLI_BENCH_MEASURES_H_
#define STOCKADE_CLI_BENCH_MEASURES_H_

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/event_loop.h"
#include "policy/policy.h"
#include "sandbox/supervisor.h"

namespace stockade {

struct Measure {
  std::string_view key;  // In JSON, with its unit.
  std::string_view title;
  std::string_view meaning;
  bool bytes = false;  // Or else milliseconds.
};

inline constexpr auto kMeasures = std::to_array<Measure>({
    {"start_ms", "Start", "from a fresh sandbox to its first Python result"},
    {"computation_ms", "Computation", "counting the primes below 30,000 in Python"},
    {"files_ms", "Small files", "writing, reading and removing 500 files of 1 kB"},
    {"tool_call_ms", "Tool call", "one round trip to the gate, averaged over 100"},
    {"memory_bytes", "Memory", "what one more sandbox takes, up to its first result", true},
});

struct Samples {
  double Median() const;

  std::vector<double> rounds;
};

struct TierFigures {
  // The tier's name, and whether it was emulated.
  std::string Label() const;

  Tier tier{};
  std::string problem;  // Why there are no figures, if so.
  bool emulated = false;
  bool memory_by_host = false;
  std::array<Samples, kMeasures.size()> samples;
};

// Runs the loop until it knows.
TierFigures MeasureTier(EventLoop& loop, Supervisor& supervisor, Policy policy, Tier tier);

}  // namespace stockade

#endif  // STOCKADE_CLI_BENCH_MEASURES_H_
