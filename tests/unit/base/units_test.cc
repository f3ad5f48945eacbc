#include "base/units.h"

#include <gmock/gmock.h>

namespace stockade {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

template <typename T>
std::string Problem(const Result<T>& result) {
  return result.ok() ? "" : result.failure().message;
}

TEST(Size, TellsDecimalUnitsFromBinaryOnes) {
  for (const char* text : {"512MiB", "512 mib", " 512m ", "512M", "512Mi", "0.5GiB", "536870912",
                           "512\u00A0MiB", "512 mebibytes"}) {
    EXPECT_EQ(ParseSize(text)->bytes, 536'870'912U) << text;
  }
  EXPECT_EQ(ParseSize("512MB")->bytes, 512'000'000U);
  EXPECT_EQ(ParseSize("1.1 gb")->bytes, 1'100'000'000U);
  EXPECT_EQ(ParseSize("100B")->bytes, 100U);
  EXPECT_EQ(ParseSize("0")->bytes, 0U);
}

TEST(Size, SaysWhatIsWrong) {
  EXPECT_THAT(Problem(ParseSize("512")), HasSubstr("ambiguous without a unit; write \"512MiB\""));
  EXPECT_THAT(Problem(ParseSize("1,5GB")), HasSubstr("a point for decimals"));
  EXPECT_THAT(Problem(ParseSize("1e30GB")), HasSubstr("larger than the limit"));
  for (const char* text : {"", "MiB", "-1MiB", "1 MiB 2", "nan", "inf", "5 apples", "1e999B"}) {
    EXPECT_THAT(Problem(ParseSize(text)), HasSubstr("is not a size")) << text;
  }
}

TEST(Duration, ReadsWhatPeopleType) {
  for (const char* text :
       {"90", "90s", "90 SECONDS", "1.5min", "1m30s", "1 min 30 sec", "90000ms"}) {
    EXPECT_EQ(*ParseDuration(text), 90s) << text;
  }
  EXPECT_EQ(*ParseDuration(".25"), 250ms);
  EXPECT_EQ(*ParseDuration("2 days"), 48h);
}

TEST(Duration, SaysWhatIsWrong) {
  for (const char* text : {"", "s", "-1s", "1m30", "1s1m", "1 000 s", "1:30", "soon"}) {
    EXPECT_THAT(Problem(ParseDuration(text)), HasSubstr("is not a duration")) << text;
  }
  EXPECT_THAT(Problem(ParseDuration("1e300")), HasSubstr("longer than the limit"));
}

TEST(Rate, ReadsWhatPeopleType) {
  for (const char* text : {"10/min", "10 / Minute", "10 per minute", "10 calls/min", "10/60s"}) {
    EXPECT_EQ(*ParseRate(text), (Rate{10, 60s})) << text;
  }
}

TEST(Rate, SaysWhatIsWrong) {
  EXPECT_THAT(Problem(ParseRate("10")), HasSubstr("ambiguous without a period"));
  for (const char* text : {"", "10/", "10/5", "10/0s", "/s", "10 min", "10/fortnight"}) {
    EXPECT_THAT(Problem(ParseRate(text)), HasSubstr("is not a rate")) << text;
  }
  for (const char* text : {"0/s", "0.5/s", "1e9/s"}) {
    EXPECT_THAT(Problem(ParseRate(text)), HasSubstr("needs a whole count")) << text;
  }
}

TEST(Units, PrintExactlyInTheLargestUnit) {
  for (const char* text : {"0B", "1025B", "512MiB", "512MB", "1536MiB"}) {
    EXPECT_EQ(FormatSize(*ParseSize(text)), text);
  }
  for (const char* text : {"0s", "1500ms", "90s", "10min", "1d"}) {
    EXPECT_EQ(FormatDuration(*ParseDuration(text)), text);
  }
  for (const char* text : {"10/min", "1/15min", "3/10s"}) {
    EXPECT_EQ(FormatRate(*ParseRate(text)), text);
  }
}

}  // namespace
}  // namespace stockade
