// The figures of `stockade bench`, for people and for programs.
#ifndef STOCKADE_CLI_BENCH_REPORT_H_
#define STOCKADE_CLI_BENCH_REPORT_H_

#include <cstddef>
#include <string>
#include <vector>

#include "base/json.h"
#include "cli/bench_measures.h"

namespace stockade {

struct Bar {
  Tier tier{};
  std::string label;
  std::string value;  // With its unit.
  double length = 0;  // As a share of the longest.
};

// One for each tier that has figures. `measure` is an index of kMeasures.
std::vector<Bar> BarsOf(const std::vector<TierFigures>& tiers, size_t measure);
// What a reader must know besides, a sentence each.
std::vector<std::string> NotesOn(const std::vector<TierFigures>& tiers);

// A table and a chart.
std::string BenchText(const std::vector<TierFigures>& tiers);
Json BenchJson(const TierFigures& figures);

}  // namespace stockade

#endif  // STOCKADE_CLI_BENCH_REPORT_H_
