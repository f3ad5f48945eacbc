#include "base/waiting.h"

#include <gtest/gtest.h>

#include <chrono>
#include <memory>

namespace stockade {
namespace {

using std::chrono::hours;
using std::chrono::milliseconds;

template <typename T>
T Finish(EventLoop& loop, Task<T> task) {
  task.Start([] {});
  loop.Run();
  return std::move(task.value());
}

Task<int> One() { co_return 1; }

Task<int> Count(int times) {
  int sum = 0;
  for (int i = 0; i < times; ++i) sum += co_await One();
  co_return sum;
}

// Holds `token` for as long as it lives.
Task<Status> Nap(EventLoop& loop, Duration delay, std::shared_ptr<int> token) {
  Timer timer(loop);
  co_await Sleep(timer, delay);
  ++*token;
  co_return Status();
}

TEST(Task, ALongLoopDoesNotGrowTheStack) {
  EventLoop loop;
  EXPECT_EQ(Finish(loop, Count(1'000'000)), 1'000'000);
}

TEST(Task, ATimeLimitCancelsOnlyWhatIsLate) {
  EventLoop loop;
  const auto token = std::make_shared<int>();
  EXPECT_TRUE(Finish(loop, Within(loop, hours(1), "it", Nap(loop, milliseconds(1), token))).ok());
  const Status late = Finish(loop, Within(loop, milliseconds(1), "it", Nap(loop, hours(1), token)));
  EXPECT_EQ(late.failure().message, "it timed out");
  EXPECT_EQ(*token, 1);
  EXPECT_EQ(token.use_count(), 1);
}

TEST(Task, BothWaitsForBothOrForAFailure) {
  EventLoop loop;
  const auto token = std::make_shared<int>();
  const auto nap = [&](Duration delay) { return Nap(loop, delay, token); };
  EXPECT_TRUE(Finish(loop, Both(loop, nap(milliseconds(1)), nap(milliseconds(3)))).ok());
  EXPECT_EQ(*token, 2);
  EXPECT_FALSE(
      Finish(loop, Both(loop, nap(hours(1)), FailAfter<std::monostate>(loop, {}, {}))).ok());
  EXPECT_EQ(token.use_count(), 1);
}

TEST(TaskSet, ForgetsWhatEndsAndCancelsTheRest) {
  EventLoop loop;
  const auto token = std::make_shared<int>();
  {
    TaskSet tasks(loop);
    tasks.Add(Nap(loop, milliseconds(1), token));
    loop.Run();
    EXPECT_EQ(tasks.size(), 0);
    tasks.Add(Nap(loop, milliseconds(1), token));
  }
  loop.Run();
  EXPECT_EQ(*token, 1);
  EXPECT_EQ(token.use_count(), 1);
}

}  // namespace
}  // namespace stockade
