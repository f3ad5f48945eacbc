#include "base/text.h"

#include <gtest/gtest.h>

#include "base/base64.h"

namespace stockade {
namespace {

TEST(Utf8, TellsWellFormedTextFromTheRest) {
  EXPECT_TRUE(IsUtf8("aé€😀\xF4\x8F\xBF\xBF"));
  for (const char* bad : {"\x80", "\xC0\xAF", "\xE0\x9F\xBF", "\xED\xA0\x80", "\xF4\x90\x80\x80",
                          "\xE2\x82", "\xE2\x82x"}) {
    EXPECT_FALSE(IsUtf8(bad)) << EscapeForTerminal(bad);
  }
}

TEST(Abbreviate, CutsBetweenCharacters) {
  EXPECT_EQ(Abbreviate("a€b", 5), "a€b");
  EXPECT_EQ(Abbreviate("a€b", 3), "a…");
}

TEST(EscapeForTerminal, SpellsOutWhatCouldDriveIt) {
  EXPECT_EQ(EscapeForTerminal("é\n\x1b[2J\xC2\x9B\xFF"), "é\\n\\x1b[2J\\x9b\\xff");
  EXPECT_EQ(EscapeForTerminal(Concat("\xE2\x80", "\xAE")), "\\u202e");
}

TEST(Base64, RoundTripsEveryLengthOfPadding) {
  EXPECT_EQ(EncodeBase64("\xFF\xFE"), "//4=");
  for (const char* bytes : {"", "a", "ab", "abc", "abcd"}) {
    EXPECT_EQ(DecodeBase64(EncodeBase64(bytes)), bytes);
  }
  EXPECT_FALSE(DecodeBase64("YQ="));
  EXPECT_FALSE(DecodeBase64("Y=Q="));
}

}  // namespace
}  // namespace stockade
