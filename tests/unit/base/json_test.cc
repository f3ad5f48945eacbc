#include "base/json.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

namespace stockade {
namespace {

using ::testing::HasSubstr;

std::string Refusal(const std::string& text) {
  const Result<Json> parsed = Json::Parse(text);
  return parsed.ok() ? "accepted" : parsed.failure().message;
}

std::string Nested(size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); }

TEST(Json, KeepsOrderAndTheKindOfNumbers) {
  const std::string text = R"({"b":1,"a":[1.0,-0.0,1e+300,true,null],"c":"é\n\"\\"})";
  EXPECT_EQ(Json::Parse(text)->Dump(), text);
}

TEST(Json, RefusesDuplicateKeysHoweverTheyAreSpelled) {
  EXPECT_THAT(Refusal(R"({"x":{"a":1,"\u0061":2}})"), HasSubstr("\"a\" appears twice"));
  EXPECT_EQ(Refusal(R"({"a":{"a":1,"A":2}})"), "accepted");
}

TEST(Json, RefusesIntegersThatItWouldHaveToRound) {
  EXPECT_EQ(Refusal("9223372036854775807"), "accepted");
  EXPECT_THAT(Refusal("9223372036854775808"), HasSubstr("64 bits"));
  EXPECT_THAT(Refusal("-100000000000000000000"), HasSubstr("64 bits"));
}

TEST(Json, LimitsDepth) {
  EXPECT_EQ(Refusal(Nested(Json::kMaxDepth)), "accepted");
  EXPECT_THAT(Refusal(Nested(Json::kMaxDepth + 1)), HasSubstr("nested deeper"));
  EXPECT_FALSE(Json::Check(Nested(1'000'000)).ok());
}

TEST(Json, CheckedTextIsOneLineWithNothingHiddenBehindIt) {
  EXPECT_EQ(Json::Check("[1,\r\n2]")->text, "[1,  2]");
  EXPECT_FALSE(Json::Check(std::string("1\0,\"status\":\"ok\"", 16)).ok());
  EXPECT_FALSE(Json::Check("1,\"status\":\"ok\"").ok());
  EXPECT_FALSE(Json::Check("\xEF\xBB\xBF[]").ok());
}

TEST(Json, DumpsAnyBytesAsValidHarmlessText) {
  EXPECT_EQ(Json("\x1b[2J\x7f\xC2\x9B\xFF").Dump(), "\"\\u001b[2J\\u007f\\u009b\uFFFD\"");
}

}  // namespace
}  // namespace stockade
