// Replays what `python -m benchmarks.monitor --record` saw of real runs.
#include <gtest/gtest.h>

#include <fstream>
#include <set>
#include <string>

#include "monitor/detector.h"

namespace stockade {
namespace {

std::vector<Sample> SamplesOf(const Json& figures) {
  std::vector<Sample> samples(figures["age_ms"].array()->size());
  for (size_t i = 0; i < kFigureCount; ++i) {
    const auto figure = static_cast<Figure>(i);
    const Json::Array* series = figures[NameOf(figure)].array();
    for (size_t at = 0; series != nullptr && at < samples.size(); ++at) {
      samples[at].figures[figure] = {series->at(at).IntegerOr(0), Source::kPerf};
    }
  }
  for (Sample& sample : samples) {
    sample.time = std::chrono::milliseconds(sample.figures[Figure::kAge].value);
  }
  return samples;
}

// From the start of the run, which is one interval before its first sample.
Duration TimeToVerdict(std::span<const Sample> samples) {
  for (size_t size = 1; size <= samples.size(); ++size) {
    if (!Detect(samples.first(size), {}, std::nullopt).empty()) {
      return samples[size - 1].time - samples[0].time + kSampleInterval;
    }
  }
  return Duration::max();
}

struct Outcome {
  int honest = 0;
  int runaways = 0;
  std::set<std::string> killed;  // Of the honest.
  std::set<std::string> missed;  // Within three seconds.
};

Outcome Replay(const std::string& mode) {
  Outcome outcome;
  std::ifstream lines(std::string(STOCKADE_TRACES) + '/' + mode + ".jsonl");
  for (std::string line; std::getline(lines, line);) {
    const Result<Json> trace = Json::Parse(line);
    if (!trace.ok()) continue;
    const Duration time = TimeToVerdict(SamplesOf((*trace)["figures"]));
    const std::string job((*trace)["job"].StringOr(""));
    if ((*trace)["kind"].StringOr("") == "honest") {
      ++outcome.honest;
      if (time != Duration::max()) outcome.killed.insert(job);
    } else {
      ++outcome.runaways;
      if (time > std::chrono::seconds(3)) outcome.missed.insert(job);
    }
  }
  return outcome;
}

TEST(TracesTest, AsRootAllRunawaysAreStoppedAndNoHonestJob) {
  const Outcome outcome = Replay("root");
  EXPECT_GE(outcome.honest, 30);
  EXPECT_GE(outcome.runaways, 10);
  EXPECT_EQ(outcome.killed, std::set<std::string>());
  EXPECT_EQ(outcome.missed, std::set<std::string>());
}

TEST(TracesTest, WithoutRootOnlyWhatCannotBeSeenIsMissed) {
  const Outcome outcome = Replay("rootless");
  EXPECT_GE(outcome.honest, 30);
  EXPECT_GE(outcome.runaways, 10);
  EXPECT_EQ(outcome.killed, std::set<std::string>());
  // It sees no `stat`, and not whether an open has failed.
  EXPECT_EQ(outcome.missed,
            std::set<std::string>({"opens of a missing file", "refused writes", "stat loop",
                                   "stat loop on a missing file", "waiting for a file"}));
}

}  // namespace
}  // namespace stockade
