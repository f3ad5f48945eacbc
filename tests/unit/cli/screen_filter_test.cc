#include "cli/screen_filter.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace stockade {
namespace {

// The answer must not depend on where the pieces end.
std::string Filtered(std::string_view bytes) {
  ScreenFilter filter;
  std::string bytewise;
  for (const char byte : bytes) bytewise += filter.Add({&byte, 1});
  EXPECT_EQ(ScreenFilter().Add(bytes), bytewise);
  return bytewise;
}

TEST(ScreenFilter, PassesWhatEditorsDrawWith) {
  for (const char* bytes :
       {"é€😀\r\n\t\b\a", "\033[1;38:5:9m", "\033[2J\033[H\033[3;20r", "\0337\033M",
        "\033[?1049h\033[?1;2004l", "\033(0q\033(B", "\033[6n", "\033[2 q"}) {
    EXPECT_EQ(Filtered(bytes), bytes);
  }
}

TEST(ScreenFilter, DropsWhatReachesBeyondTheScreen) {
  for (const std::string bytes :
       {"\033]52;c;YQ==\a", "\033]0;title\033\\", "\033P$qm\033\\", "\033_Ga=q\033\\", "\033[21t",
        "\033[5i", "\033[3J", "\033c", "\033%@", "\033[?25;3h", "\033[>4;2m", "\005", "\302\235"}) {
    EXPECT_EQ(Filtered("<" + bytes + ">"), "<>");
  }
}

TEST(ScreenFilter, BrokenInputNeverJoinsIntoASequence) {
  EXPECT_EQ(Filtered("\033\033[5i]0;x"), "]0;x");
  EXPECT_EQ(Filtered("\302\033[5i\235."), "��.");
  EXPECT_THAT(Filtered("\033[" + std::string(1000, '1') + "m"), testing::StartsWith("111"));
  EXPECT_EQ(Filtered("\033]never ended\nshown"), "shown");
}

TEST(ScreenFilter, PutsModesBackOnlyAfterDrawing) {
  ScreenFilter filter;
  filter.Add("plain");
  EXPECT_EQ(filter.Finish(), "");
  filter.Add("\033[?1049h");
  EXPECT_THAT(filter.Finish(), testing::StartsWith("\033[?1049l"));
  filter.Add("\033[?1049l");
  EXPECT_THAT(filter.Finish(), testing::StartsWith("\0337"));
}

}  // namespace
}  // namespace stockade
