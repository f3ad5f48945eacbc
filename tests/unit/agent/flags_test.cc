#include "agent/tool/flags.h"

#include <gtest/gtest.h>

#include <vector>

#include "base/text.h"

namespace stockade::agent {
namespace {

// The JSON that the one argument `x` gets, or the failure's message.
std::string Read(std::string_view schema, const std::vector<std::string>& words) {
  const Json parameters = *Json::Parse(
      Concat(R"({"$defs": {"N": {"type": "integer"}, "Loop": {"$ref": "#/$defs/Loop"}},)",
             R"("properties": {"x": )", schema, "}}"));
  const Result<Json> call = ReadFlags(parameters, words, Json::Object());
  return call.ok() ? (*call)["kwargs"]["x"].Dump() : call.failure().message;
}

TEST(Flags, NumbersAreReadAsShellsPrintThem) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"0", "0"},
      {"000", "0"},
      {"007", "7"},
      {"-5", "-5"},
      {"+5", "5"},
      {".5", "0.5"},
      {"-.5", "-0.5"},
      {"00.5", "0.5"},
      {"1e3", "1000.0"},
      {"0e0", "0.0"},
      {"", R"("")"},
      {"-", R"("-")"},
      {".", R"(".")"},
      {"e5", R"("e5")"},
      {"1-2", R"("1-2")"},
      {"nan", R"("nan")"},
      {"-9007199254740992", R"({"$type":"int","value":"-9007199254740992"})"}};
  for (const auto& [word, json] : cases) {
    EXPECT_EQ(Read(R"({"type": "number"})", {"--x", word}), json) << word;
  }
}

TEST(Flags, AStringStaysOneWhateverItLooksLike) {
  for (const std::string word : {"007", "true", "null", "[1]", "--other"}) {
    EXPECT_EQ(Read(R"({"type": ["string", "null"]})", {"--x", word}), Json(word).Dump());
  }
}

TEST(Flags, ReferencesAndListsOfValuesGiveTypes) {
  EXPECT_EQ(Read(R"({"anyOf": [{"$ref": "#/$defs/N"}, {"type": "null"}]})", {"--x=01"}), "1");
  EXPECT_EQ(Read(R"({"$ref": "#/$defs/Loop"})", {"--x=word"}), R"("word")");
  EXPECT_EQ(Read(R"({"enum": ["auto", 2]})", {"--x=2"}), "2");
  EXPECT_EQ(Read(R"({"enum": ["1", 2]})", {"--x=1"}), R"("1")");
}

TEST(Flags, ABooleanNeedsNoValue) {
  constexpr std::string_view kBoolean = R"({"type": "boolean"})";
  EXPECT_EQ(Read(kBoolean, {"--x"}), "true");
  EXPECT_EQ(Read(kBoolean, {"--x", "false"}), "false");
  EXPECT_EQ(Read(kBoolean, {"--no-x"}), "false");
  EXPECT_EQ(Read(kBoolean, {"--x=maybe"}), R"("maybe")");
}

TEST(Flags, AnArrayGrowsWithEachFlag) {
  EXPECT_EQ(Read(R"({"type": "array", "items": {"type": "integer"}})", {"--x=1", "--x=[2,3]"}),
            "[1,2,3]");
  EXPECT_EQ(Read(R"({"type": "array", "items": {"type": "object"}})", {"--x={}"}), "[{}]");
}

TEST(Flags, TextThatIsNotUtf8IsRefusedRatherThanChanged) {
  EXPECT_EQ(Read(R"({"type": "string"})", {"--x=\xff"}), "an argument is not valid UTF-8");
}

}  // namespace
}  // namespace stockade::agent
