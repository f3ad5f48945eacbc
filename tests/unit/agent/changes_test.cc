#include "agent/changes.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "base/text.h"

namespace stockade::agent {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

class ChangesTest : public ::testing::Test {
 protected:
  ChangesTest() { fs::create_directories(root_); }
  ~ChangesTest() override { fs::remove_all(root_); }

  void Write(const std::string& name) const { std::ofstream(root_ / name) << "same size"; }

  std::vector<std::string> Take(Changes& changes) const {
    std::vector<std::string> lines;
    for (const auto& [action, path] : changes.Take({root_})) {
      lines.push_back(Concat(action, " ", fs::path(path).filename().string()));
    }
    changes.AwaitNewTime();
    return lines;
  }

  fs::path root_ = Concat(testing::TempDir(), "changes-", getpid());
};

TEST_F(ChangesTest, ARewriteOfTheSameSizeIsSeenHoweverSoonItComes) {
  Changes changes;
  for (int round = 0; round < 20; ++round) {
    Write("file");
    EXPECT_THAT(Take(changes), ElementsAre("write file"));
  }
  EXPECT_THAT(Take(changes), IsEmpty());
}

TEST_F(ChangesTest, ALinkIsListedAndNotFollowed) {
  Changes changes;
  fs::create_directory_symlink(root_, root_ / "loop");
  EXPECT_THAT(Take(changes), ElementsAre("link loop"));
  fs::remove(root_ / "loop");
  EXPECT_THAT(Take(changes), ElementsAre("remove loop"));
}

TEST_F(ChangesTest, WhatIsAcceptedIsNotListed) {
  Changes changes;
  Write("owners");
  Write("guests");
  changes.Accept(root_ / "owners");
  EXPECT_THAT(Take(changes), ElementsAre("write guests"));
}

TEST_F(ChangesTest, TooManyNamesAreAdmittedAndNoChangeIsInvented) {
  Changes changes(4);
  for (const char* name : {"a", "b", "c", "d", "e", "f"}) {
    Write(name);
    Changes witness;
    Take(witness);  // For the time to move on.
  }
  const std::vector<std::string> first = Take(changes);
  ASSERT_EQ(first.size(), 4U);
  EXPECT_EQ(first.back(), "unlisted ");
  const std::string seen = first.front().substr(first.front().size() - 1);
  fs::remove(root_ / seen);
  EXPECT_THAT(Take(changes), ElementsAre("remove " + seen, "unlisted "));
}

}  // namespace
}  // namespace stockade::agent
