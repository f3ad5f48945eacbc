#include "base/guest_path.h"

#include <gmock/gmock.h>

namespace stockade {
namespace {

using namespace std::string_view_literals;
using ::testing::HasSubstr;

TEST(GuestPath, IsNormalised) {
  EXPECT_EQ(GuestPath::Parse("//a/./b/../c/")->text(), "/a/c");
  EXPECT_EQ(GuestPath::Parse("/../..")->text(), "/");
  EXPECT_EQ(GuestPath::Parse("/a/...")->text(), "/a/...");
}

TEST(GuestPath, RefusesWhatIsNoAbsolutePath) {
  EXPECT_THAT(GuestPath::Parse("a").failure().message, HasSubstr("must start with /"));
  EXPECT_THAT(GuestPath::Parse("/a\0b"sv).failure().message, HasSubstr("NUL"));
  EXPECT_THAT(GuestPath::Parse("/" + std::string(256, 'a')).failure().message, HasSubstr("255"));
  EXPECT_THAT(GuestPath::Parse(std::string(4096, '/')).failure().message, HasSubstr("4095"));
}

TEST(GuestPath, ResolvesRelativeTextWithinTheLimits) {
  const GuestPath start = *GuestPath::Parse("/a/b");
  EXPECT_EQ(start.Resolve("../c")->text(), "/a/c");
  EXPECT_EQ(start.Resolve("/c")->text(), "/c");
  EXPECT_EQ(start.Resolve("c/d")->RelativeTo(start), "c/d");
  EXPECT_EQ(start.Resolve("c/d")->Name(), "d");
  EXPECT_THAT(start.Resolve("").failure().message, HasSubstr("empty"));

  std::string deep;
  for (size_t level = 2; level < GuestPath::kMaxDepth; ++level) deep += "x/";
  EXPECT_EQ(start.Resolve(deep)->Names().size(), GuestPath::kMaxDepth);
  EXPECT_THAT(start.Resolve(deep + "x").failure().message, HasSubstr("256 levels"));
}

TEST(GuestPath, ContainsByWholeNames) {
  const GuestPath data = *GuestPath::Parse("/data");
  EXPECT_TRUE(data.Contains(data));
  EXPECT_TRUE(data.Contains(*GuestPath::Parse("/data/x")));
  EXPECT_FALSE(data.Contains(*GuestPath::Parse("/database")));
  EXPECT_FALSE(data.Contains(GuestPath()));
  EXPECT_TRUE(GuestPath().Contains(data));
}

}  // namespace
}  // namespace stockade
