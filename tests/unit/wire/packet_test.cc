#include "wire/packet.h"

#include <gtest/gtest.h>

#include <string>

#include "wire/bytes.h"

namespace stockade {
namespace {

TEST(PacketReader, JoinsAndSplitsWhatArrives) {
  const std::string one = EncodePacket(Json::Object{{"id", 1}}, std::string("a\0b", 3));
  PacketReader reader;
  EXPECT_TRUE(reader.Receive(one.substr(0, 5))->empty());
  const auto packets = reader.Receive(one.substr(5) + one + one.substr(0, 9));
  ASSERT_EQ(packets->size(), 2);
  EXPECT_EQ(packets->back().head.Dump(), R"({"id":1})");
  EXPECT_EQ(packets->back().body, std::string("a\0b", 3));
  EXPECT_EQ(reader.Receive(one.substr(9))->size(), 1);
}

TEST(PacketReader, RefusesAnOversizeBodyFromItsLengthAlone) {
  for (const size_t size : {kMaxPacketBody, kMaxPacketBody + 1}) {
    std::string sizes;
    ByteWriter(sizes).Put(uint32_t{2});
    ByteWriter(sizes).Put(static_cast<uint32_t>(size));
    EXPECT_EQ(PacketReader().Receive(sizes).ok(), size == kMaxPacketBody);
  }
}

}  // namespace
}  // namespace stockade
