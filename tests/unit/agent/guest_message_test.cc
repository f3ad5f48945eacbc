#include "agent/guest_message.h"

#include <gtest/gtest.h>

#include <vector>

namespace stockade::agent {
namespace {

TEST(MessageReader, GivesTheSameMessagesHoweverTheBytesAreCut) {
  const std::vector<Message> sent = {{MessageKind::kCall, 7, "name", "{}"}, {MessageKind::kDone}};
  std::string bytes;
  for (const Message& message : sent) bytes += EncodeFront(message) + message.body;
  for (size_t size = 1; size <= bytes.size(); ++size) {
    MessageReader reader(6);
    std::vector<Message> got;
    for (size_t at = 0; at < bytes.size(); at += size) {
      for (auto piece = std::string_view(bytes).substr(at, size); !piece.empty();) {
        if (const std::optional<Message> message = *reader.Take(piece)) got.push_back(*message);
      }
    }
    EXPECT_EQ(got, sent) << size;
  }
}

TEST(MessageReader, RefusesTooLargeAMessageBeforeItsBodyComes) {
  const std::string front = EncodeFront({MessageKind::kCall, 7, "name", "{ }"});
  std::string_view bytes = front;
  EXPECT_FALSE(MessageReader(6).Take(bytes).ok());
}

}  // namespace
}  // namespace stockade::agent
