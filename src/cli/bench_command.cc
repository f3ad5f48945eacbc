#include "cli/bench_command.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "base/fd.h"
#include "base/text.h"
#include "cli/bench_chart.h"
#include "cli/bench_measures.h"
#include "cli/bench_report.h"
#include "cli/failure_exit.h"
#include "cli/terminal_filter.h"
#include "cli/tiers.h"
#include "environment/host.h"
#include "gate/host_surroundings.h"

namespace stockade {
namespace {

Result<Policy> LoadPolicy(const BenchOptions& options) {
  if (!options.policy) return Policy();
  STOCKADE_TRY(const PolicySource source, PolicySource::Load(*options.policy));
  return Policy::Parse(source, HostSurroundings());
}

Result<std::vector<Tier>> TiersOf(const BenchOptions& options, const Policy& policy) {
  STOCKADE_TRY(std::vector<Tier> tiers, ParseTiers(options.tiers));
  if (!tiers.empty()) return tiers;
  return policy.tiers.stated ? policy.tiers.value : std::vector(kTiers.begin(), kTiers.end());
}

Failure CannotWrite(const std::string& path) {
  return ErrnoFailure(ErrorCode::kInvalid, Concat("cannot write the chart to ", path));
}

}  // namespace

Result<int> BenchCommand(const BenchOptions& options) {
  STOCKADE_TRY(const Policy policy, LoadPolicy(options));
  STOCKADE_TRY(const std::vector<Tier> tiers, TiersOf(options, policy));
  Fd chart;  // A wrong path is reported before the wait, not after it.
  if (options.chart) {
    chart = Fd(open(options.chart->c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (!chart.valid()) return CannotWrite(*options.chart);
  }

  EventLoop loop;
  STOCKADE_TRY(const std::unique_ptr<Supervisor> supervisor, MakeSupervisor(loop));
  std::vector<TierFigures> figures;
  Json::Array described;
  size_t measured = 0;
  for (const Tier tier : tiers) {
    environment::ShowProgress(Concat("Measuring ", NameOf(tier)));
    figures.push_back(MeasureTier(loop, *supervisor, policy, tier));
    described.push_back(BenchJson(figures.back()));
    if (figures.back().problem.empty()) ++measured;
  }
  if (chart.valid() && !WriteAll(chart.get(), BenchChart(figures)).ok()) {
    return CannotWrite(*options.chart);
  }

  const bool ok = options.tiers.empty() ? measured > 0 : measured == tiers.size();
  const Json report = Json::Object{{"ok", ok}, {"tiers", described}};
  const std::string text = options.json ? EscapeJson(report.Dump()) + '\n' : BenchText(figures);
  if (!WriteAll(STDOUT_FILENO, text).ok()) return ExitAfterWriteError(errno);
  return ok ? 0 : 1;
}

}  // namespace stockade
