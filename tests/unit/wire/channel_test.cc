#include "wire/channel.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "wire/bytes.h"

namespace stockade {
namespace {

using ::testing::HasSubstr;
using Type = Channel::Event::Type;

// The numbers on the wire.
constexpr uint8_t kHello = 1;
constexpr uint8_t kOpen = 2;
constexpr uint8_t kPart = 3;
constexpr uint8_t kLastPart = 4;
constexpr uint8_t kCredit = 5;

std::string Frame(uint8_t type, StreamId stream, const std::string& payload = "") {
  std::string bytes;
  ByteWriter writer(bytes);
  writer.Put(static_cast<uint32_t>(payload.size()));
  writer.Put(type);
  writer.Put(stream);
  return bytes + payload;
}

Message Reply(size_t size) { return {MessageKind::kReply, 7, "ok", std::string(size, 'x')}; }

class ChannelTest : public ::testing::Test {
 protected:
  ChannelTest() {
    supervisor_.Open(2);
    supervisor_.Open(3);
    Exchange();
    at_far_end_.clear();
  }

  // Carries bytes both ways until neither side has more to say.
  void Exchange() {
    while (Carry(supervisor_, far_end_, at_far_end_) +
               Carry(far_end_, supervisor_, at_supervisor_) >
           0) {
    }
  }

  static size_t Carry(Channel& from, Channel& to, std::vector<Channel::Event>& seen) {
    const std::string bytes = from.TakeOutput();
    Result<std::vector<Channel::Event>> events = to.Receive(bytes);
    EXPECT_TRUE(events.ok());
    for (Channel::Event& event : *events) seen.push_back(std::move(event));
    return bytes.size();
  }

  std::string Verdict(const std::string& bytes) {
    const auto events = supervisor_.Receive(bytes);
    return events.ok() ? "accepted" : events.failure().message;
  }

  Channel supervisor_{Channel::Side::kSupervisor};
  Channel far_end_{Channel::Side::kFarEnd};
  std::vector<Channel::Event> at_supervisor_;
  std::vector<Channel::Event> at_far_end_;
};

TEST_F(ChannelTest, CarriesMessagesOfAnySizeInOrder) {
  const std::vector<size_t> sizes = {0, Channel::kMaxFrame, 5'000'000, 1};
  for (const size_t size : sizes) supervisor_.Send(2, Reply(size));
  Exchange();
  ASSERT_EQ(at_far_end_.size(), sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i) EXPECT_TRUE(at_far_end_[i].message == Reply(sizes[i]));
  EXPECT_EQ(supervisor_.Backlog(2), 0);
}

TEST_F(ChannelTest, TakesItsBytesOneAtATime) {
  far_end_.Send(2, Reply(10));
  for (const char byte : far_end_.TakeOutput()) {
    auto events = supervisor_.Receive({&byte, 1});
    for (Channel::Event& event : *events) at_supervisor_.push_back(std::move(event));
  }
  ASSERT_EQ(at_supervisor_.size(), 1);
  EXPECT_TRUE(at_supervisor_[0].message == Reply(10));
}

TEST_F(ChannelTest, ALargeMessageDoesNotHoldUpAnotherStream) {
  supervisor_.Send(3, Reply(5'000'000));
  supervisor_.Send(2, Reply(1));
  Exchange();
  ASSERT_EQ(at_far_end_.size(), 2);
  EXPECT_EQ(at_far_end_[0].stream, 2);
}

TEST_F(ChannelTest, APausedStreamStopsWithinAWindowAndThenGoesOn) {
  far_end_.SetPaused(2, true);
  supervisor_.Send(2, Reply(4 * Channel::kWindow));
  Exchange();
  EXPECT_TRUE(at_far_end_.empty());
  EXPECT_GE(supervisor_.Backlog(2), 3 * Channel::kWindow);
  far_end_.SetPaused(2, false);
  Exchange();
  EXPECT_EQ(at_far_end_.size(), 1);
}

TEST_F(ChannelTest, AHalfClosedStreamStillReceives) {
  supervisor_.Finish(2);
  supervisor_.Send(2, Reply(1));
  Exchange();
  far_end_.Send(2, Reply(1));
  far_end_.Finish(2);
  Exchange();
  ASSERT_EQ(at_far_end_.size(), 1);
  EXPECT_EQ(at_far_end_[0].type, Type::kFinished);
  ASSERT_EQ(at_supervisor_.size(), 2);
  EXPECT_EQ(at_supervisor_[0].type, Type::kMessage);
  EXPECT_EQ(at_supervisor_[1].type, Type::kFinished);
}

TEST_F(ChannelTest, WhatCrossesWithACancellationIsDropped) {
  far_end_.Send(2, Reply(1'000'000));
  supervisor_.Cancel(2);
  Exchange();
  EXPECT_TRUE(at_supervisor_.empty());
  ASSERT_EQ(at_far_end_.size(), 1);
  EXPECT_EQ(at_far_end_[0].type, Type::kCancelled);
  EXPECT_EQ(far_end_.Backlog(2), 0);
}

TEST_F(ChannelTest, RefusesAnOversizeFrameFromItsLengthAlone) {
  EXPECT_EQ(Verdict(Frame(kPart, 2, std::string(Channel::kMaxFrame, 'x'))), "accepted");
  EXPECT_THAT(Verdict(Frame(kPart, 2, std::string(Channel::kMaxFrame + 1, 'x')).substr(0, 4)),
              HasSubstr("over the limit"));
}

TEST_F(ChannelTest, RefusesAnOversizeMessage) {
  const std::string part = Frame(kPart, 2, std::string(Channel::kMaxFrame, 'x'));
  for (size_t sent = 0; sent < kMaxMessageFromGuest; sent += Channel::kMaxFrame) {
    ASSERT_EQ(Verdict(part), "accepted");
  }
  EXPECT_THAT(Verdict(part), HasSubstr("a message is over the limit"));
}

TEST_F(ChannelTest, RefusesDataWithoutCredit) {
  supervisor_.SetPaused(2, true);
  const std::string part = Frame(kPart, 2, std::string(Channel::kMaxFrame, 'x'));
  for (size_t sent = 0; sent < Channel::kWindow; sent += Channel::kMaxFrame) {
    ASSERT_EQ(Verdict(part), "accepted");
  }
  EXPECT_THAT(Verdict(Frame(kPart, 2, "x")), HasSubstr("without credit"));
}

TEST_F(ChannelTest, RefusesCreditForUnsentData) {
  EXPECT_THAT(Verdict(Frame(kCredit, 2, std::string("\1\0\0\0", 4))), HasSubstr("unsent"));
}

TEST_F(ChannelTest, TheFarEndCannotOpenAStream) {
  EXPECT_THAT(Verdict(Frame(kOpen, 4)), HasSubstr("may not be opened"));
}

TEST_F(ChannelTest, TheFarEndCannotSpeakOnAStreamOfItsOwn) {
  EXPECT_THAT(Verdict(Frame(kPart, 4, "x")), HasSubstr("never opened"));
}

TEST_F(ChannelTest, RefusesATruncatedMessage) {
  EXPECT_THAT(Verdict(Frame(kLastPart, 2, "abc")), HasSubstr("cut short"));
}

TEST_F(ChannelTest, RefusesAnUnknownFrame) {
  EXPECT_THAT(Verdict(Frame(99, 2)), HasSubstr("unexpected type"));
}

TEST(Channel, RefusesAnotherVersion) {
  Channel channel(Channel::Side::kSupervisor);
  const auto events = channel.Receive(Frame(kHello, 0, "stockade channel 0"));
  ASSERT_FALSE(events.ok());
  EXPECT_THAT(events.failure().message, HasSubstr("different versions"));
}

}  // namespace
}  // namespace stockade
