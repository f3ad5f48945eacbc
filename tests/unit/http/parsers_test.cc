#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "http/exchange.h"
#include "http/multipart.h"
#include "http/websocket.h"

namespace stockade::http {
namespace {

using namespace std::string_literals;

constexpr const char* kType = "multipart/form-data; charset=utf-8; boundary=\"b;1\"";

TEST(Form, KeepsBytesAndNamesExactly) {
  const std::string body =
      "preface\r\n--b;1\r\ncontent-disposition: form-data; filename=\"a; name=\\\"x%22\"; "
      "name=file\r\n"
      "\r\n\r\n\r\n--b;\0\r\n--b;1\r\nContent-Disposition: form-data; name=\"empty\"\r\n\r\n\r\n--b;1--"s;
  const auto parts = ParseForm(kType, body);
  ASSERT_TRUE(parts.ok()) << parts.failure().message;
  ASSERT_EQ(parts->size(), 2U);
  EXPECT_EQ(parts->at(0).name, "file");
  EXPECT_EQ(parts->at(0).file_name, "a; name=\"x\"");
  EXPECT_EQ(parts->at(0).content, "\r\n\r\n--b;\0"s);
  EXPECT_EQ(parts->at(1).content, "");
}

TEST(Form, RefusesOneThatIsCutAnywhere) {
  const std::string body = "--b;1\r\nContent-Disposition: form-data; name=a\r\n\r\nx\r\n--b;1--";
  EXPECT_TRUE(ParseForm(kType, body).ok());
  EXPECT_FALSE(ParseForm("multipart/form-data", body).ok());
  for (size_t size = 0; size < body.size(); ++size) {
    EXPECT_FALSE(ParseForm(kType, std::string_view(body).substr(0, size)).ok()) << size;
  }
}

TEST(Query, DecodesAndJoinsValues) {
  EXPECT_EQ(FindInQuery("x=1&a+b=c+d%2B&flag&a%20b=e", "a b"), "c d+,e");
  EXPECT_EQ(FindInQuery("x=1&flag", "flag"), "");
  EXPECT_EQ(FindInQuery("x=1", "y"), std::nullopt);
}

// As a client sends it.
std::string Masked(Opcode opcode, const std::string& payload) {
  const std::string mask = "\x01\x80\x00\xff"s;
  std::string frame = WriteFrame(opcode, payload);
  frame.resize(frame.size() - payload.size());
  frame[1] = static_cast<char>(frame[1] | 0x80);
  frame += mask;
  for (size_t at = 0; at < payload.size(); ++at)
    frame += static_cast<char>(payload[at] ^ mask[at % 4]);
  return frame;
}

TEST(WebSocket, ReadsFramesOfEachSizeInAnyPieces) {
  std::string sent;
  std::string frames;
  for (const size_t size : {0, 1, 125, 126, 65'535, 65'536}) {
    const std::string payload(size, static_cast<char>('a' + (size % 26)));
    sent += payload;
    frames += Masked(Opcode::kBinary, payload) + Masked(Opcode::kPing, "hi");
  }
  for (const size_t piece : {1, 7, 1 << 20}) {
    FrameReader reader;
    std::string data;
    size_t answered = 0;
    for (size_t at = 0; at < frames.size(); at += piece) {
      const auto received = reader.Receive(std::string_view(frames).substr(at, piece));
      ASSERT_TRUE(received.ok());
      data += received->data;
      answered += received->answers.size();
    }
    EXPECT_EQ(data, sent);
    EXPECT_EQ(answered, 6 * WriteFrame(Opcode::kPong, "hi").size());
    EXPECT_TRUE(reader.Receive(Masked(Opcode::kClose, ""))->closed);
  }
}

}  // namespace

}  // namespace stockade::http
