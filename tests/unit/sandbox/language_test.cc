#include "sandbox/language.h"

#include <gtest/gtest.h>

namespace stockade {
namespace {

std::string Python(std::string_view code) { return UnwrapCode(code, Language::kPython); }

TEST(ParseLanguage, TakesAliasesInAnyCase) {
  EXPECT_EQ(*ParseLanguage("PY"), Language::kPython);
  EXPECT_EQ(*ParseLanguage("JavaScript"), Language::kJavaScript);
  EXPECT_EQ(NameOf(*ParseLanguage("bash")), "shell");
  EXPECT_EQ(ParseLanguage("ruby").failure().code, ErrorCode::kInvalid);
}

TEST(UnwrapCode, KeepsLineNumbers) {
  EXPECT_EQ(Python("\xEF\xBB\xBF\r\n```python\r\na\rb\r\n```\r\n"), "\n\na\nb\n");
  EXPECT_EQ(Python("\n    ```py\n    if a:\n        b\n    ```"), "\n\nif a:\n    b\n");
}

TEST(UnwrapCode, TakesAFenceOnOneLineOrNeverClosed) {
  EXPECT_EQ(Python("```1 + 1```"), "1 + 1");
  EXPECT_EQ(Python("```python\n1 + 1"), "\n1 + 1");
  EXPECT_EQ(Python("```"), "");
}

TEST(UnwrapCode, DropsWhatFollowsTheFence) {
  EXPECT_EQ(Python("```py\n1\n```\nThis gives 1."), "\n1\n");
}

TEST(UnwrapCode, StringsLoseTheIndentOnlyIfTheyHaveIt) {
  EXPECT_EQ(Python("  s = '''a\n  b'''\n  s"), "s = '''a\nb'''\ns");
  EXPECT_EQ(Python("  s = '''a\nb\n  c'''\n  s"), "s = '''a\nb\n  c'''\ns");
}

TEST(UnwrapCode, LeavesValidCodeAlone) {
  for (const char* code : {"", "\n", "s = '''\n```\n  x\n```'''", "if a:\n  b\n  c\n"}) {
    EXPECT_EQ(Python(code), code);
  }
  EXPECT_EQ(UnwrapCode("  `a\n  b`", Language::kJavaScript), "  `a\n  b`");
}

TEST(UnwrapCode, CommentsAndBlankLinesDoNotSetTheIndent) {
  EXPECT_EQ(Python("# note\n\t\ta\n\n\t\t\tb"), "# note\na\n\n\tb");
}

}  // namespace
}  // namespace stockade
