#include "monitor/detector.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <string>

#include "monitor/baseline.h"

namespace stockade {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;
using testing::AllOf;
using testing::HasSubstr;
using enum Figure;

using Rates = std::map<Figure, int64_t>;

// Adds samples in which each figure grows by so much a second.
std::vector<Sample> Steady(const Rates& rates, Duration length, std::vector<Sample> samples = {}) {
  if (samples.empty()) {
    samples.emplace_back();
    for (size_t i = 0; i < kFigureCount; ++i) {
      samples[0].figures[static_cast<Figure>(i)].source = Source::kPerf;
    }
  }
  for (Duration time{}; time < length; time += kSampleInterval) {
    Sample next = samples.back();
    next.time += kSampleInterval;
    for (const auto& [figure, rate] : rates) next.figures[figure].value += rate / 5;
    samples.push_back(next);
  }
  return samples;
}

std::string FirstRule(const std::vector<Sample>& samples, const MonitorPolicy& policy = {}) {
  const std::vector<Anomaly> found = Detect(samples, policy, std::nullopt);
  return found.empty() ? "" : std::string(found[0].rule);
}

struct StormCase {
  std::string rule;
  Rates storm;
  Rates with_progress;
};

class StormTest : public testing::TestWithParam<StormCase> {};

TEST_P(StormTest, IsFoundAfterTwoSecondsAndNoSooner) {
  EXPECT_EQ(FirstRule(Steady(GetParam().storm, milliseconds(1800))), "");
  EXPECT_EQ(FirstRule(Steady(GetParam().storm, seconds(2))), GetParam().rule);
}

TEST_P(StormTest, IsNoneWithProgress) {
  for (const auto& [figure, rate] : GetParam().with_progress) {
    Rates rates = GetParam().storm;
    rates[figure] = rate;
    EXPECT_EQ(FirstRule(Steady(rates, seconds(5))), "") << NameOf(figure);
  }
}

TEST_P(StormTest, IsNoneOnceItHasCeased) {
  EXPECT_EQ(FirstRule(Steady({}, seconds(1), Steady(GetParam().storm, seconds(1)))), "");
}

TEST_P(StormTest, IsNoneAcrossRuns) {
  std::vector<Sample> samples = Steady(GetParam().storm, seconds(2));
  samples.back().runs = 1;
  EXPECT_EQ(FirstRule(samples), "");
}

TEST_P(StormTest, IsNoneWhereProgressCannotBeSeen) {
  std::vector<Sample> samples = Steady(GetParam().storm, seconds(2));
  samples.back().figures[GetParam().with_progress.begin()->first] = {};
  EXPECT_EQ(FirstRule(samples), "");
}

INSTANTIATE_TEST_SUITE_P(
    Each, StormTest,
    testing::Values(
        StormCase{"monitor.denial_storm", {{kDenials, 500}}, {{kToolCalls, 20}, {kRequests, 20}}},
        StormCase{"monitor.process_storm",
                  {{kProcessesStarted, 500}},
                  {{kReads, 5000}, {kWrites, 100}, {kFilesOpened, 5000}}},
        StormCase{"monitor.connect_storm", {{kConnects, 5000}}, {{kReads, 100}, {kWrites, 100}}},
        StormCase{"monitor.failure_storm",
                  {{kFailedCalls, 50'000}},
                  {{kReads, 500}, {kWrites, 500}, {kFilesOpened, 500}}},
        StormCase{"monitor.lookup_storm", {{kLookups, 400'000}}, {{kReads, 5000}}}),
    [](const auto& given) { return given.param.rule.substr(given.param.rule.find('.') + 1); });

TEST(DetectorTest, SlowerLookupsTakeLongerToTell) {
  EXPECT_EQ(FirstRule(Steady({{kLookups, 50'000}}, seconds(5))), "");
  EXPECT_EQ(FirstRule(Steady({{kLookups, 50'000}}, seconds(6))), "monitor.lookup_storm");
}

TEST(DetectorTest, ACeilingHoldsAtItsEdgeWhateverTheProgress) {
  const MonitorPolicy policy{.max_syscall_rate = Rate{60'000, std::chrono::minutes(1)}};
  EXPECT_EQ(FirstRule(Steady({{kSyscalls, 1000}}, seconds(5)), policy), "");
  const auto found = Detect(Steady({{kSyscalls, 1005}, {kWrites, 1005}}, seconds(2)), policy, 70);
  ASSERT_EQ(found.size(), 1);
  EXPECT_TRUE(found[0].kills);
  EXPECT_THAT(found[0].Message(),
              AllOf(HasSubstr("monitor.max_syscall_rate"), HasSubstr("1005 system calls a second"),
                    HasSubstr("60000/min"), HasSubstr("usually makes 70")));
}

TEST(DetectorTest, ABurstAboveTheCeilingIsNotSustained) {
  const MonitorPolicy policy{.max_syscall_rate = Rate{1000, seconds(1)}};
  const Rates burst = {{kSyscalls, 900'000}, {kFailedCalls, 900'000}};
  std::vector<Sample> samples = Steady({}, seconds(2));
  for (int step = 0; step < 70; ++step) {
    samples = Steady(step < 6 ? burst : Rates(), kSampleInterval, samples);
    EXPECT_EQ(FirstRule(samples, policy), "") << step;
  }
}

TEST(DetectorTest, ComputingBetweenFailuresOrForksIsProgress) {
  const auto rule_for = [](Figure figure, int64_t rate) {
    return FirstRule(Steady({{figure, rate}, {kCpu, 1000}}, seconds(5)));
  };
  EXPECT_EQ(rule_for(kFailedCalls, 4000), "");
  EXPECT_EQ(rule_for(kFailedCalls, 6000), "monitor.failure_storm");
  EXPECT_EQ(rule_for(kProcessesStarted, 150), "");
  EXPECT_EQ(rule_for(kProcessesStarted, 250), "monitor.process_storm");
}

TEST(DetectorTest, ACeilingWithoutItsCounterKills) {
  std::vector<Sample> samples = Steady({}, seconds(2));
  samples.back().figures[kSyscalls] = {};
  EXPECT_EQ(FirstRule(samples), "");
  EXPECT_EQ(FirstRule(samples, {.max_syscall_rate = Rate{1, seconds(1)}}),
            "monitor.max_syscall_rate");
}

TEST(DetectorTest, ReportingKillsNothing) {
  const auto found =
      Detect(Steady({{kDenials, 500}}, seconds(2)), {.action = MonitorAction::kReport}, {});
  ASSERT_EQ(found.size(), 1);
  EXPECT_FALSE(found[0].kills);
}

TEST(BaselineTest, OnlyFarMoreThanUsualIsFlagged) {
  EXPECT_FALSE(CompareWithUsual(9'000'000, {}, std::nullopt));
  EXPECT_FALSE(CompareWithUsual(100'000, {}, 1));
  EXPECT_FALSE(CompareWithUsual(200'000, {}, 10'000));
  EXPECT_FALSE(CompareWithUsual(200'001, {.baseline = {MonitorAction::kOff}}, 10'000));
  EXPECT_FALSE(CompareWithUsual(200'001, {}, 10'000).value_or(Anomaly{.kills = true}).kills);
  EXPECT_TRUE(CompareWithUsual(200'001, {.baseline = {MonitorAction::kKill}}, 10'000)
                  .value_or(Anomaly())
                  .kills);
}

TEST(BaselineTest, ItIsTheMedianOnceThereAreFiveRuns) {
  Baseline baseline;
  for (const int64_t calls : {10, 9'000'000, 30, 20}) baseline.Learn(calls);
  EXPECT_EQ(baseline.usual(), std::nullopt);
  baseline.Learn(40);
  EXPECT_EQ(baseline.usual(), 30);
}

TEST(BaselineTest, CreepingDoesNotRaiseItEvenAcrossSupervisors) {
  Baseline baseline;
  for (int run = 0; run < 5; ++run) baseline.Learn(10'000);
  int64_t calls = 10'000;
  for (; calls < 9'000'000 && !CompareWithUsual(calls, {}, baseline.usual()); calls += 1000) {
    baseline.Learn(calls);
    baseline = Baseline::FromJson(baseline.ToJson());
  }
  EXPECT_EQ(baseline.usual(), 40'000);
  EXPECT_EQ(calls, 801'000);
}

TEST(BaselineTest, ADamagedRecordIsLearnedAnew) {
  const Json damaged = Json::Object{{"anchor", -1}, {"latest", Json::Array{"x", INT64_MAX}}};
  EXPECT_EQ(Baseline::FromJson(damaged).ToJson(), Baseline().ToJson());
}

}  // namespace
}  // namespace stockade
