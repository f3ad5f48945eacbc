#include "agent/offspring.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

namespace stockade::agent {
namespace {

using ::testing::ElementsAre;

constexpr pid_t kRunner = 2;
constexpr pid_t kOwnersProcess = 20;

TEST(Offspring, AreTheRunsChildrenAndOrphans) {
  const ProcessTable table = {{kRunner, {1, kRunner}}, {10, {kRunner, kRunner}},
                              {11, {10, 11}},          {12, {1, kRunner}},
                              {13, {1, 13}},           {14, {kRunner, kRunner, true}}};
  const Offspring offspring{.earlier = {kRunner}, .leader = kRunner};
  EXPECT_THAT(offspring.Among(table, {kRunner}), ElementsAre(10, 11, 12, 13));
}

TEST(Offspring, AreNotEarlierJobsTheOwnersProcessesOrTheirChildren) {
  const ProcessTable table = {{kRunner, {1, kRunner}},
                              {3, {kRunner, kRunner}},
                              {4, {1, 4}},
                              {10, {3, kRunner}},
                              {11, {1, 4}},
                              {12, {kRunner, kRunner}},
                              {kOwnersProcess, {1, kOwnersProcess}},
                              {21, {kOwnersProcess, 21}}};
  const Offspring offspring{.earlier = {kRunner, 3, 4}, .leader = kRunner};
  EXPECT_THAT(offspring.Among(table, {kRunner, kOwnersProcess}), ElementsAre(12));
}

TEST(Offspring, AreToldByTheirNumbersWhereParentsAreUnknown) {
  const ProcessTable table = {
      {kRunner, {0, kRunner}}, {3, {0, 3}}, {10, {0, 3}}, {11, {0, kRunner}}, {12, {0, 12}}};
  const Offspring offspring{.last_earlier = 9, .leader = kRunner};
  EXPECT_THAT(offspring.Among(table, {kRunner}), ElementsAre(11, 12));
}

TEST(Offspring, AProcessIsReadFromProc) {
  const ProcessInfo self = ReadProcess(getpid());
  EXPECT_EQ(self.parent, getppid());
  EXPECT_EQ(self.session, getsid(0));
  EXPECT_FALSE(self.ended);
  EXPECT_GT(PeakMemoryOf(getpid()), 1'000'000);
  EXPECT_TRUE(ReadProcess(0).ended);
}

}  // namespace
}  // namespace stockade::agent
