#ifndef STOCKADE_CLI_BENCH_CHART_H_
#define STOCKADE_CLI_BENCH_CHART_H_

#include <string>
#include <vector>

#include "cli/bench_measures.h"

namespace stockade {

// An SVG document that needs no other file: a panel of bars for each measure, and the notes.
std::string BenchChart(const std::vector<TierFigures>& tiers);

}  // namespace stockade

#endif  // STOCKADE_CLI_BENCH_CHART_H_
