#include "environment/environment.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "file_testing.h"

namespace stockade {
namespace {

class EnvironmentsTest : public ::testing::Test {
 protected:
  // Each number is a root folder of its own.
  std::shared_ptr<const Environment> Resolve(int number) {
    Policy policy;
    policy.image = roots_ / std::to_string(number);
    std::filesystem::create_directories(policy.image + "/bin");
    std::shared_ptr<const Environment> resolved;
    environments_->Resolve(policy, [&](const Result<std::shared_ptr<const Environment>>& result) {
      EXPECT_TRUE(result.ok()) << result.failure().message;
      if (result.ok()) resolved = *result;
      loop_.Stop();
    });
    loop_.Run();
    return resolved;
  }

 private:
  HostFolder roots_;
  EventLoop loop_;
  std::unique_ptr<Environments> environments_ = Environments::Make(loop_, roots_ / "runtime");
};

TEST_F(EnvironmentsTest, ForgetsOnlyTheIdleOnesThatWereAskedForLongestAgo) {
  const std::shared_ptr<const Environment> in_use = Resolve(100);
  std::weak_ptr<const Environment> favourite = Resolve(101);
  std::vector<std::weak_ptr<const Environment>> passing;
  for (int number = 0; number < 40; ++number) {
    passing.push_back(Resolve(number));
    EXPECT_FALSE(favourite.expired());
    favourite = Resolve(101);
  }
  // Sixteen stay, the favourite among them.
  for (size_t number = 0; number < passing.size(); ++number) {
    EXPECT_EQ(passing[number].expired(), number < 25) << number;
  }
  EXPECT_EQ(in_use.use_count(), 2);
}

}  // namespace
}  // namespace stockade
