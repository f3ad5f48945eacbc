#include <gtest/gtest.h>
#include <sys/syscall.h>

#include <cerrno>
#include <set>
#include <string>

#include "meter/calls.h"
#include "meter/gvisor_trace.h"

namespace stockade::meter {
namespace {

using enum Figure;
using namespace std::string_literals;

std::set<Figure> FiguresOf(int call, int result) {
  std::set<Figure> figures;
  for (const CallRule& rule : CallRules()) {
    if (rule.Matches(call, result)) figures.insert(rule.figure);
  }
  return figures;
}

TEST(CallsTest, EachCountsByItsResult) {
  EXPECT_EQ(FiguresOf(SYS_read, 1), (std::set{kSyscalls, kReads}));
  EXPECT_EQ(FiguresOf(SYS_read, 0), (std::set{kSyscalls}));
  EXPECT_EQ(FiguresOf(SYS_read, -EAGAIN), (std::set{kSyscalls}));
  EXPECT_EQ(FiguresOf(SYS_clone, -EAGAIN), (std::set{kSyscalls, kFailedCalls}));
  EXPECT_EQ(FiguresOf(SYS_openat, -EROFS), (std::set{kSyscalls, kFailedCalls, kFilesRefused}));
  EXPECT_EQ(FiguresOf(SYS_statx, -ENOENT), (std::set{kSyscalls, kFailedCalls, kLookups}));
}

// An openat of that process, which failed with EACCES.
std::string RefusedOpen(char process, char dropped = 0) {
  return "\x08\x00\x06\x00"s + dropped + "\x00\x00\x00"s + "\x0a\x02\x20" + process +
         "\x12\x02\x10\x0d\x20\x81\x02";
}

TEST(GvisorTraceTest, TheGuestsCallsCountAndTheAgentsDoNot) {
  Tally tally;
  tally.live = true;
  CountTracePoint(RefusedOpen(1), tally);
  CountTracePoint(RefusedOpen(7), tally);
  EXPECT_EQ(tally.Read()[kFilesRefused], (Reading{1, Source::kGvisor, true, false}));
}

TEST(GvisorTraceTest, DroppedPointsMakeFiguresIncomplete) {
  Tally tally;
  tally.live = true;
  CountTracePoint(RefusedOpen(7, 5), tally);
  EXPECT_EQ(tally.Read()[kSyscalls], (Reading{1, Source::kGvisor, false, false}));
}

TEST(GvisorTraceTest, AMessageThatIsCutShortNamesNoFile) {
  Tally tally;
  tally.live = true;
  const std::string whole = RefusedOpen(7);
  for (size_t size = 0; size < whole.size(); ++size) CountTracePoint(whole.substr(0, size), tally);
  CountTracePoint(whole.substr(0, 8) + std::string(40, '\xff'), tally);
  EXPECT_EQ(tally.Read()[kFilesOpened].value, 0);
}

TEST(FiguresTest, TheFarEndChoosesNeitherItsTrustNorAWildValue) {
  Figures told;
  told[kSyscalls] = {-5, Source::kPerf, true, true};
  const Result<Figures> heard = Figures::Decode(told.Encode(), false);
  ASSERT_TRUE(heard.ok());
  EXPECT_EQ((*heard)[kSyscalls], (Reading{0, Source::kPerf, true, false}));
  EXPECT_FALSE(Figures::Decode(told.Encode() + "x", false).ok());
  EXPECT_FALSE(Figures::Decode(std::string(told.Encode().size(), '\x7f'), false).ok());
}

}  // namespace
}  // namespace stockade::meter
