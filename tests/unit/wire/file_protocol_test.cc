#include "wire/file_protocol.h"

#include <cerrno>
#include <random>

#include "file_testing.h"
#include "wire/message.h"

namespace stockade {
namespace {

using ::testing::HasSubstr;

FileRequest FullRequest() {
  return {FileOp::kRename,
          7,
          PathOf("/a\xff"),
          PathOf("/b"),
          FileRequest::kAppend,
          8,
          9,
          0,
          std::nullopt,
          std::string("x\0y", 3)};
}

FileReply FullReply() {
  return {ENOSPC,
          1,
          2,
          {FileType::kLink, 3, 4, 5, 6, 7, 8, 9, true},
          {{"a", FileType::kFile, 10}, {"\xff", FileType::kDirectory, 11}},
          true,
          "data"};
}

std::string Refusal(const FileRequest& request) {
  const Result<FileRequest> decoded = DecodeFileRequest(Encode(request));
  return decoded.ok() ? "" : decoded.failure().message;
}

std::string Refusal(const FileReply& reply) {
  const Result<FileReply> decoded = DecodeFileReply(Encode(reply));
  return decoded.ok() ? "" : decoded.failure().message;
}

TEST(FileProtocol, CarriesEveryField) {
  EXPECT_EQ(*DecodeFileRequest(Encode(FullRequest())), FullRequest());
  EXPECT_EQ(*DecodeFileReply(Encode(FullReply())), FullReply());
}

TEST(FileProtocol, RefusesMessagesThatAreCutShortOrRunOn) {
  const std::string request = Encode(FullRequest());
  const std::string reply = Encode(FullReply());
  for (size_t size = 0; size < request.size(); ++size) {
    EXPECT_EQ(DecodeFileRequest(request.substr(0, size)).failure().code, ErrorCode::kProtocol);
  }
  for (size_t size = 0; size < reply.size(); ++size) {
    EXPECT_EQ(DecodeFileReply(reply.substr(0, size)).failure().code, ErrorCode::kProtocol);
  }
  EXPECT_FALSE(DecodeFileRequest(request + "x").ok());
  EXPECT_FALSE(DecodeFileReply(reply + "x").ok());
}

TEST(FileProtocol, RefusesRequestsBeyondItsLimits) {
  EXPECT_EQ(Refusal(FileRequest{.op = FileOp::kRead, .size = kMaxFileData}), "");
  EXPECT_THAT(Refusal(FileRequest{.op = FileOp::kRead, .size = kMaxFileData + 1}),
              HasSubstr("too large"));
  EXPECT_THAT(Refusal(FileRequest{.offset = kMaxFileSize + 1}), HasSubstr("too large"));
  EXPECT_EQ(Refusal(FileRequest{.flags = FileRequest::kPrivate}), "");
  EXPECT_THAT(Refusal(FileRequest{.flags = FileRequest::kPrivate * 2}), HasSubstr("flag"));
  EXPECT_EQ(Refusal(FileRequest{.data = std::string(kMaxFileData, 'x')}), "");
  EXPECT_THAT(Refusal(FileRequest{.data = std::string(kMaxFileData + 1, 'x')}), HasSubstr("1 MiB"));

  std::string unknown = Encode(FileRequest{});
  unknown[0] = 99;
  EXPECT_THAT(DecodeFileRequest(unknown).failure().message, HasSubstr("operation"));
}

TEST(FileProtocol, RefusesListingsThatCouldMisleadADownload) {
  EXPECT_EQ(Refusal(FileReply{.entries = {{"..."}}}), "");
  for (const char* name : {"", ".", "..", "a/b", "/"}) {
    EXPECT_THAT(Refusal(FileReply{.entries = {{name}}}), HasSubstr("bad name")) << name;
  }
  EXPECT_THAT(Refusal(FileReply{.entries = {{"a"}, {"a"}}}), HasSubstr("unsorted"));
  EXPECT_THAT(Refusal(FileReply{.more = true}), HasSubstr("no progress"));
}

TEST(FileProtocol, TheLargestListingFitsTheStatedSize) {
  FileReply reply{.data = std::string(kMaxFileData, 'x')};
  for (size_t i = 0; i < kMaxListEntries; ++i) {
    reply.entries.push_back({Concat(std::string(249, 'n'), 100'000 + i)});
  }
  EXPECT_LE(Encode(reply).size(), kMaxMessageFromGuest);
  EXPECT_EQ(Refusal(reply), "");
  reply.entries.push_back({"z"});
  EXPECT_THAT(Refusal(reply), HasSubstr("too many"));
}

TEST(FileProtocol, DamagedBytesGiveAFailureOrAValidMessage) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose.
  for (int round = 0; round < 5000; ++round) {
    std::string request = Encode(FullRequest());
    std::string reply = Encode(FullReply());
    request[random() % request.size()] = static_cast<char>(random());
    reply[random() % reply.size()] = static_cast<char>(random());
    if (const auto decoded = DecodeFileRequest(request); decoded.ok()) {
      ASSERT_EQ(*DecodeFileRequest(Encode(*decoded)), *decoded);
    }
    if (const auto decoded = DecodeFileReply(reply); decoded.ok()) {
      ASSERT_EQ(*DecodeFileReply(Encode(*decoded)), *decoded);
    }
  }
}

}  // namespace
}  // namespace stockade
