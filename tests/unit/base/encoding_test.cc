#include "base/encoding.h"

#include <gmock/gmock.h>

namespace stockade {
namespace {

using namespace std::string_view_literals;
using ::testing::HasSubstr;

std::string Utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const uint32_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8U : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8U);
  }
  return bytes;
}

TEST(DecodeText, GivesTheSameTextForEachEncoding) {
  const std::string expected = "a=é€😀\nb\n";
  EXPECT_EQ(*DecodeText(expected), expected);
  EXPECT_EQ(*DecodeText("\uFEFFa=é€😀\r\nb\r\n"), expected);
  for (const bool big_endian : {false, true}) {
    EXPECT_EQ(*DecodeText(Utf16(u"\uFEFFa=é€😀\r\nb\n", big_endian)), expected);
    EXPECT_EQ(*DecodeText(Utf16(u"a=é€😀\r\nb\n", big_endian)), expected);
  }
  EXPECT_EQ(*DecodeText(""), "");
}

TEST(DecodeText, NamesTheLineThatItCannotRead) {
  EXPECT_THAT(DecodeText("a\ncaf\xE9\n").failure().message, HasSubstr("line 2 is not valid UTF-8"));
  EXPECT_THAT(DecodeText("ab\n\nc\0"sv).failure().message, HasSubstr("line 3 holds a NUL"));
  EXPECT_THAT(DecodeText("\xFF\xFEx"sv).failure().message, HasSubstr("half a UTF-16 character"));
  EXPECT_THAT(DecodeText("\xFF\xFE\n\0\0\xD8"sv).failure().message,
              HasSubstr("line 2 is not valid UTF-16"));
}

}  // namespace
}  // namespace stockade
