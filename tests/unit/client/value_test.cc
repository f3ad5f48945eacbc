#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <stockade/stockade.h>

#include <cmath>

namespace stockade {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Value, TagsWhatJsonCannotHold) {
  EXPECT_EQ(Value(int64_t{1} << 53).to_json(), R"({"$type":"int","value":"9007199254740992"})");
  EXPECT_EQ(Value(UINT64_MAX).to_json(), R"({"$type":"int","value":"18446744073709551615"})");
  EXPECT_EQ(Value(-HUGE_VAL).to_json(), R"({"$type":"float","value":"-inf"})");
  EXPECT_EQ(Value(Value::Bytes{std::byte{255}}).to_json(), R"({"$type":"bytes","value":"/w=="})");
  EXPECT_EQ(Value(Value::Array{1, 1.0, true, nullptr, "a"}).to_json(), R"([1,1.0,true,null,"a"])");
}

TEST(Value, ReadsBackWhatItWrites) {
  const Value value = Value::Object{
      {"z", Value::Array{INT64_MIN, UINT64_MAX, HUGE_VAL, Value::Bytes{}}}, {"a", "é"}};
  EXPECT_EQ(Value::parse(value.to_json()), value);
  EXPECT_TRUE(std::isnan(Value::parse(Value(std::nan("")).to_json()).as_double()));
}

TEST(Value, RefusesTextThatIsNotUtf8) {
  EXPECT_THAT([] { Value("\xff").to_json(); }, ThrowsMessage<StockadeError>(HasSubstr("UTF-8")));
}

TEST(Value, NamesTheTypeThatWasExpected) {
  EXPECT_EQ(Value(2).as_double(), 2.0);
  EXPECT_THAT([] { Value("2").as_int(); },
              ThrowsMessage<StockadeError>(HasSubstr(R"(expected an integer, not "2")")));
}

}  // namespace
}  // namespace stockade
