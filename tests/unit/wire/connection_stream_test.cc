#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "wire/channel.h"

namespace stockade {
namespace {

constexpr StreamId kStream = 4;

class ConnectionStream : public ::testing::Test {
 protected:
  ConnectionStream() {
    supervisor_.OpenForBytes(kStream);
    EXPECT_TRUE(agent_.Receive(supervisor_.TakeOutput()).ok());
  }

  // Gives what the supervisor got, and takes its credit back to the agent.
  std::string Carry() {
    std::string bytes;
    const auto events = supervisor_.Receive(agent_.TakeOutput());
    for (const Channel::Event& event : *events) bytes += event.message.body;
    EXPECT_TRUE(agent_.Receive(supervisor_.TakeOutput()).ok());
    return bytes;
  }

  Channel supervisor_{Channel::Side::kSupervisor};
  Channel agent_{Channel::Side::kFarEnd};
};

TEST_F(ConnectionStream, TakesNoMoreThanItsCreditAndKeepsNothingBack) {
  const std::string bytes(4 * Channel::kWindow, 'x');
  supervisor_.SetPaused(kStream, true);
  const size_t taken = agent_.SendBytes(kStream, bytes);
  EXPECT_LT(taken, Channel::kWindow);
  EXPECT_EQ(agent_.Backlog(kStream), 0);
  EXPECT_EQ(Carry(), bytes.substr(0, taken));
  EXPECT_EQ(agent_.SendBytes(kStream, bytes), 0);

  supervisor_.SetPaused(kStream, false);
  Carry();
  EXPECT_EQ(agent_.SendBytes(kStream, bytes), taken);
}

TEST_F(ConnectionStream, RefusesAMessageThatItWouldHaveToGather) {
  agent_.Send(kStream, {MessageKind::kBytes, 0, "", std::string(2 * Channel::kMaxFrame, 'x')});
  const auto events = supervisor_.Receive(agent_.TakeOutput());
  ASSERT_FALSE(events.ok());
  EXPECT_THAT(events.failure().message, ::testing::HasSubstr("over the limit"));
}

}  // namespace
}  // namespace stockade
