#include "policy/requirement.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "policy/parsing.h"

namespace stockade {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

TEST(Requirements, GetOneSpellingAndOrder) {
  EXPECT_THAT(Must(ParseRequirements({"zope.Interface", " Pandas [Excel, aws] >= 2.2 , <3 ", "a",
                                      "ZOPE_interface", "b==1.*; python_version < '3.12' ",
                                      "torch==2.1.0+cpu", "c~=1!2.0rc1"})),
              ElementsAre("a", "b==1.*; python_version < '3.12'", "c~=1!2.0rc1",
                          "pandas[aws,excel]<3,>=2.2", "torch==2.1.0+cpu", "zope-interface"));
}

TEST(Requirements, AreNeverPathsOrOptions) {
  for (const char* path : {".", "..", "./a", "/a", "~/a", "a/b", "a\\b", "a-1-py3-none-any.whl",
                           "a.tar.gz", "a.ZIP[x]", "a==1+b.tgz", "a.tar ; os_name=='posix'"}) {
    EXPECT_THAT(Problem(ParseRequirements({path})), HasSubstr("is a path")) << path;
  }
  for (const char* option : {"-e .", " --pre", "-rfile"}) {
    EXPECT_THAT(Problem(ParseRequirements({option})), HasSubstr("is an option")) << option;
  }
  for (const char* other : {"", " ", "a b", "a,b", "a --pre", "a\n--pre", "a=1", "a==",
                            "a @ file:b", "git+ssh:a", "${NAME}", "a[", "pändas", "a; --pre"}) {
    EXPECT_THAT(Problem(ParseRequirements({other})), HasSubstr("is no requirement")) << other;
  }
}

TEST(Requirements, RefuseUrlsWithoutRepeatingThem) {
  const std::string problem = Problem(ParseRequirements({"a @ https://me:secret@example.invalid"}));
  EXPECT_THAT(problem, HasSubstr("URLs are not allowed"));
  EXPECT_THAT(problem, Not(HasSubstr("secret")));
}

TEST(Packages, AnEmptyListDiffersFromNone) {
  EXPECT_FALSE(Must(ParseFile("")).packages.stated);
  EXPECT_TRUE(Must(ParseFile("environment.packages = []")).packages.stated);
}

TEST(Packages, NeedATierThatHasThem) {
  EXPECT_THAT(Problem(ParseFile("tiers = ['wasm']\nenvironment.packages = ['a']")),
              HasSubstr("p.toml:2: environment.packages: the wasm tier has no packages"));
  EXPECT_TRUE(ParseFile("tiers = ['process']\nenvironment.packages = ['a']").ok());
}

}  // namespace
}  // namespace stockade
