#include <gmock/gmock.h>

#include "gate/gate_fixture.h"

namespace stockade {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using Texts = std::vector<std::string>;

auto Refused(const std::string& words) {
  return AllOf(StartsWith("denied schema"), HasSubstr(words));
}

std::string CallWith(std::string_view schema, std::string_view kwargs,
                     std::string_view args = "[]") {
  return TestGate("", Concat(R"([{"name": "t", "parameters": )", schema, "}]"))
      .Call("t", kwargs, args);
}

// Calls a tool whose one argument x has `schema`.
std::string Pass(std::string_view schema, std::string_view value, std::string_view defs = "{}") {
  return CallWith(Concat(R"({"$defs": )", defs, R"(, "properties": {"x": )", schema, "}}"),
                  Concat("{\"x\":", value, '}'));
}

void Expect(std::string_view schema, const Texts& valid, const Texts& invalid) {
  for (const std::string& value : valid)
    EXPECT_THAT(Pass(schema, value), StartsWith("granted")) << schema;
  for (const std::string& value : invalid) EXPECT_THAT(Pass(schema, value), Refused("x")) << schema;
}

std::string Tagged(std::string_view tag, std::string_view json) {
  return Concat(R"({"$type":")", tag, R"(","value":)", json, '}');
}

std::string Nest(std::string_view open, std::string_view inner, std::string_view close, int depth) {
  std::string text(inner);
  while (depth-- > 0) text = Concat(open, text, close);
  return text;
}

constexpr std::string_view kSearch = R"({"required": ["from"], "properties": {
    "from": {"type": "string"}, "max-results": {"type": "integer", "default": 5}}})";

TEST(Arguments, AreBoundByPositionAndByName) {
  const std::string expected = R"(granted {"from":"a","max-results":2})";
  EXPECT_EQ(CallWith(kSearch, "{}", R"(["a", 2])"), expected);
  EXPECT_EQ(CallWith(kSearch, R"({"max-results": 2})", R"(["a"])"), expected);
  EXPECT_EQ(CallWith(kSearch, R"({"from_": "a", "max_results": 2})"), expected);
  EXPECT_EQ(CallWith(kSearch, "{}", R"([{"from": "a", "max-results": 2}])"), expected);
}

TEST(Arguments, MistakesAreNamed) {
  EXPECT_THAT(CallWith(kSearch, "{}"), Refused("from is required"));
  EXPECT_THAT(CallWith(kSearch, "{}", R"(["a", 1, 2])"), Refused("at most 2 positional arguments"));
  EXPECT_THAT(CallWith(kSearch, R"({"from": "b"})", R"(["a"])"), Refused("given twice"));
  EXPECT_THAT(CallWith(kSearch, R"({"from": "a", "from_": "b"})"), Refused("given twice"));
  EXPECT_THAT(CallWith(kSearch, R"({"form": "a"})"), Refused("did you mean \"from\"?"));
}

TEST(Arguments, ASingleDictStaysTheFirstArgumentIfItCanBe) {
  for (const char* first :
       {"{}", R"({"type": "object"})", R"({"anyOf": [{"type": "null"}, {}]})"}) {
    EXPECT_EQ(CallWith(Concat(R"({"properties": {"a": )", first, "}}"), "{}", R"([{"a": 1}])"),
              R"(granted {"a":{"a":1}})");
  }
  EXPECT_EQ(
      CallWith(R"({"properties": {"a": {}, "b": {}}, "required": ["b"]})", "{}", R"([{"b": 1}])"),
      R"(granted {"b":1})");
}

TEST(Arguments, OtherNamesNeedTheSchemasLeave) {
  EXPECT_THAT(CallWith(R"({"properties": {}})", R"({"a": 1})"), Refused("it takes none"));
  const char* open = R"({"properties": {}, "additionalProperties": {"type": "integer"}})";
  EXPECT_THAT(CallWith(open, R"({"a": 1})"), StartsWith("granted"));
  EXPECT_THAT(CallWith(open, R"({"a": "1"})"), Refused("a must be an integer"));
}

TEST(Values, MustBeWellFormed) {
  Expect(
      "{}",
      {Tagged("int", "\"-12\""), Tagged("float", "\"-inf\""), Tagged("bytes", "\"YQ==\""),
       Tagged("decimal", "\"-sNaN1\""), Tagged("timedelta", "[1,2,3]"), Tagged("dict", "[[1,2]]"),
       R"({"$type":"datetime","value":"2026-01-01T00:00:00+01:00","zone":"CET","fold":1})"},
      {Tagged("int", "\"1_0\""), Tagged("int", "\"1e3\""), Tagged("int", "\"0x10\""),
       Tagged("int", "5"), Tagged("float", "\"5000\""), Tagged("decimal", "\" 1\""),
       Tagged("bytes", "\"*\""), Tagged("opaque", "\"<x>\""), Tagged("pickle", "\"\""),
       Tagged("tuple", "1"), Tagged("dict", "{}"), Tagged("dict", "[[1]]"),
       Tagged("dict", R"([["a",1],["a",2]])"), Tagged("timedelta", "[1]"), R"({"$type":1})",
       R"({"$type":"int","value":"1","amount":1})",
       "[" + Tagged("set", "[{\"$type\":\"x\"}]") + "]"});
  EXPECT_EQ(Pass("{}", Tagged("dict", R"([["a",1]])")), R"(granted {"x":{"a":1}})");
}

TEST(Values, NestUpToTheLimitAndStayReadableInTheLog) {
  TestGate box("");
  const std::string_view open = R"({"$type":"dict","value":[[1,)";
  EXPECT_THAT(box.Pay(Nest(open, Tagged("timedelta", "[1,2,3]"), "]]}", 128)),
              StartsWith("granted"));
  EXPECT_EQ(box.Records().size(), 1U);
  EXPECT_THAT(box.Pay(Nest("[", "1", "]", 129)), Refused("nested deeper than 128"));
  EXPECT_THAT(box.Pay(std::string(100'000, '[')), Refused("nested deeper"));
}

TEST(Schema, ChecksTypes) {
  Expect(R"({"type": "integer"})", {"1", "1.0", Tagged("int", "\"99999999999999999999\"")},
         {"1.5", "true", "\"1\"", "null"});
  Expect(R"({"type": "number"})", {"1", Tagged("float", "\"nan\""), Tagged("decimal", "\"1\"")},
         {"false"});
  Expect(R"({"type": ["string", "null"]})", {"\"\"", "null"}, {"0", Tagged("bytes", "\"\"")});
  Expect(R"({"type": "array"})", {"[]", Tagged("tuple", "[]"), Tagged("set", "[]")},
         {"{}", "\"a\""});
  Expect(R"({"type": "object"})", {"{}", Tagged("dict", "[[1,2]]")}, {"[]", Tagged("set", "[]")});
  Expect(R"({"x-type": "bytes"})", {Tagged("bytes", "\"\"")}, {"\"\""});
  Expect(R"({"type": "integer", "default": null})", {"null"}, {"\"\""});
  Expect(R"({"enum": ["a", 1, {"p": 1, "q": [2]}]})", {"\"a\"", "1.0", R"({"q": [2], "p": 1})"},
         {"\"A\"", "true", R"({"p": 1})"});
  Expect(R"({"const": false})", {"false"}, {"0"});
}

TEST(Schema, ChecksBoundsLengthsAndPatterns) {
  Expect(R"({"minimum": 1, "exclusiveMaximum": 2.5})", {"1", "\"text\""},
         {"0", "2.5", Tagged("float", "\"nan\"")});
  Expect(R"({"minimum": 1, "exclusiveMinimum": true})", {"2"}, {"1"});
  Expect(R"({"minLength": 1, "maxLength": 2, "pattern": "é"})", {"\"aé\""},
         {"\"\"", "\"ééé\"", "\"a\"", Tagged("str", "\"7aCA\"")});
  Expect(R"-({"pattern": "^(?!a)"})-", {"\"b\""}, {});
}

TEST(Schema, ChecksContainers) {
  Expect(R"({"prefixItems": [{"type": "string"}], "items": {"type": "integer"}, "maxItems": 2})",
         {R"(["a", 1])", "[]"}, {"[1]", R"(["a", "b"])", R"(["a", 1, 2])"});
  Expect(R"({"items": [{}], "additionalItems": false})", {"[1]"}, {"[1, 2]"});
  Expect(R"({"properties": {"a": {}}, "required": ["a"], "additionalProperties": false,
             "patternProperties": {"^n_": {"type": "integer"}}})",
         {R"({"a": 1, "n_b": 2})"},
         {"{}", R"({"a": 1, "b": 2})", R"({"a": 1, "n_b": ""})",
          Tagged("dict", R"([["a", 1], [2, 3]])")});
  Expect(R"({"additionalProperties": {"type": "string"}})", {Tagged("dict", R"([[1, "a"]])")},
         {Tagged("dict", "[[1, 2]]")});
}

TEST(Schema, ChecksAlternatives) {
  Expect(R"({"anyOf": [{"type": "string"}, {"type": "null"}]})", {"null", "\"\""}, {"1"});
  Expect(R"({"oneOf": [{"minimum": 5}, {"maximum": 6}]})", {"1", "9"}, {"5"});
  Expect(R"({"oneOf": [{"format": "date"}, {"format": "uuid"}]})", {"\"2026-01-01\""}, {});
  Expect(R"({"allOf": [{"minimum": 5}, {"maximum": 6}]})", {"5"}, {"4", "7"});
}

constexpr std::string_view kPets = R"({
  "Cat": {"type": "object", "properties": {"kind": {"const": "cat"}, "lives": {"type": "integer", "default": 9},
                         "friends": {"type": "array", "items": {"$ref": "#/$defs/Pet"}}}},
  "Dog": {"type": "object", "properties": {"kind": {"const": "dog"}, "tricks": {"type": "integer", "default": 0}}},
  "Pet": {"anyOf": [{"$ref": "#/$defs/Cat"}, {"$ref": "#/$defs/Dog"}, {"type": "null"}]}})";
constexpr std::string_view kPet = R"({"$ref": "#/$defs/Pet"})";

TEST(Schema, AddsNestedDefaultsOfTheAlternativeThatFits) {
  EXPECT_EQ(Pass(kPet, R"({"kind": "cat", "friends": [{"kind": "dog"}]})", kPets),
            R"(granted {"x":{"kind":"cat","friends":[{"kind":"dog","tricks":0}],"lives":9}})");
  EXPECT_EQ(
      CallWith(R"({"properties": {"a": {"default": {}, "properties": {"b": {"default": 1}}}}})",
               "{}"),
      R"(granted {"a":{"b":1}})");
}

TEST(Schema, NamesThePlaceOfAFault) {
  EXPECT_THAT(
      Pass(kPet, R"({"kind": "cat", "friends": [null, {"kind": "dog", "tricks": "1"}]})", kPets),
      Refused("x.friends[1].tricks must be an integer, but it is the string \"1\""));
  EXPECT_THAT(Pass(kPet, "1", kPets), Refused("x must be null or an object, but it is 1"));
}

TEST(Schema, BoundsItsWork) {
  const std::string_view self = R"({"$ref": "#/$defs/A"})";
  EXPECT_THAT(Pass(self, "1", Concat("{\"A\":", self, '}')), Refused("too complex"));
  const std::string list = Concat(R"({"type": "array", "items": )", self, '}');
  const std::string forked = Concat(R"({"A": {"anyOf": [)", list, ',', list, "]}}");
  EXPECT_THAT(Pass(self, Nest("[", "", "]", 100), forked), StartsWith("granted"));
  EXPECT_THAT(Pass(self, Nest("[", "1", "]", 100), forked), Refused("too complex"));
  EXPECT_THAT(
      Pass(self, "{}", R"({"A": {"properties": {"a": {"$ref": "#/$defs/A", "default": {}}}}})"),
      Refused("too complex"));

  std::string many = "[{}";
  for (int i = 0; i < 50'000; ++i) many += ",{}";
  const auto with_default = [&many](size_t size) {
    return Pass(Concat(R"({"items": {"properties": {"a": {"default": ")", std::string(size, 'x'),
                       "\"}}}}"),
                many + "]")
        .substr(0, 100);
  };
  EXPECT_THAT(with_default(10), StartsWith("granted"));
  EXPECT_THAT(with_default(100'000), Refused("too complex"));
}

}  // namespace
}  // namespace stockade
