// What a server remembers of one tenant's work, for its metrics and its dashboard.
#ifndef STOCKADE_SERVER_ACTIVITY_H_
#define STOCKADE_SERVER_ACTIVITY_H_

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>

#include "sandbox/run_report.h"

namespace stockade::server {

struct Activity {
  static constexpr std::array kSecondsBuckets = {0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0};

  // An audit record's line.
  void Note(std::string_view line);
  void Count(const RunReport& report);

  // Records as JSON, the oldest first. Of a long one, all after its `event` is text, as `cut`.
  std::deque<std::string> latest;
  // The same for denials, approvals, anomalies, kills and failed runs, which the rest would soon
  // crowd out.
  std::deque<std::string> problems;

  std::map<std::string, int64_t, std::less<>> events;  // By name.
  std::map<std::string_view, int64_t> runs;            // By status.
  std::array<int64_t, kSecondsBuckets.size()> runs_within{};
  double run_seconds = 0;
  double cpu_seconds = 0;
  int64_t refused_runs = 0;
};

// The text of one of the fields that all records start with: time, sandbox or event.
std::string_view FieldOfRecord(std::string_view line, std::string_view name);

}  // namespace stockade::server

#endif  // STOCKADE_SERVER_ACTIVITY_H_
