// What a scan has found, as text and as JSON.
#ifndef STOCKADE_CLI_SCAN_REPORT_H_
#define STOCKADE_CLI_SCAN_REPORT_H_

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "cli/scan_files.h"

namespace stockade {

// The gravest first. A level's rank is its index.
inline constexpr auto kScanLevels = std::to_array<std::string_view>({"high", "medium", "low"});

// Past the last level for any other word.
size_t RankOfLevel(std::string_view level);

struct ScanReport {
  size_t scanned = 0;
  std::array<size_t, kScanLevels.size()> counts{};  // By rank, with those that are not listed.
  Json::Array findings;                             // As report.py makes them, with their "path".
  std::vector<PathNote> skipped;
  std::vector<PathNote> unscanned;
};

// The finding's message, with where the model's output comes from if that is known.
std::string MessageOf(const Json& finding);

// Nothing in it can drive a terminal.
std::string ScanText(const ScanReport& report);
Json ScanJson(const ScanReport& report, bool ok);

}  // namespace stockade

#endif  // STOCKADE_CLI_SCAN_REPORT_H_
