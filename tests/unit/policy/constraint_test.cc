#include <gmock/gmock.h>

#include "base/text.h"
#include "policy/parsing.h"
#include "policy/tool_rule.h"
#include "policy/value.h"

namespace stockade {
namespace {

using ::testing::HasSubstr;
using Texts = std::vector<std::string>;

std::string Tagged(std::string_view tag, std::string_view text) {
  return Concat(R"({"$type":")", tag, R"(","value":")", text, "\"}");
}

Result<Policy> WithConstraint(std::string_view text, std::string_view key = "arguments") {
  return ParseFile(Concat("[tools.t]\n", key, " = { x = ", text, " }"));
}

// Each list holds values of x, in JSON, that must get that answer.
struct Answers {
  Texts yes;
  Texts no;
  Texts unsure;
};

void Expect(std::string_view text, const Answers& answers, std::string_view key = "arguments") {
  const Policy policy = Must(WithConstraint(text, key));
  const ToolRule& rule = *policy.tools.value.at(0);
  const ArgumentCondition& condition = (key == "arguments" ? rule.arguments : rule.ask_when).at(0);
  const auto check = [&](const Texts& values, Match expected) {
    for (const std::string& value : values) {
      const Json arguments = Value(Concat("{\"x\":", value, '}'));
      EXPECT_EQ(condition.constraint->Test(FieldAt(arguments, condition.argument.path)), expected)
          << text << " on " << value.substr(0, 100);
    }
  };
  check(answers.yes, Match::kYes);
  check(answers.no, Match::kNo);
  check(answers.unsure, Match::kUnsure);
}

TEST(Constraint, ComparesOnlyFiniteNumbers) {
  Expect("'>0, <= 1_000'",
         {.yes = {"1", "1000", "1e3", "5e-324", Tagged("decimal", "1000.000"), Tagged("int", "7")},
          .no = {"0", "-0.0", "-1", "1001", "1000.0000000000001"},
          .unsure = {"\"5\"", "true", "null", "[5]", "{}", Tagged("float", "nan"),
                     Tagged("float", "inf"), Tagged("decimal", "NaN"), Tagged("int", "0x5")}});
  Expect("'>=-2, <2'", {.yes = {"-2", "-1.5", "0"}, .no = {"-2.5", "-10", "2"}});
  Expect("'≤5, !=0'", {.yes = {"5"}, .no = {"0.0", "6"}, .unsure = {"false", "\"0\""}});
}

TEST(Constraint, IsExactBeyondDoubles) {
  const std::string huge = Concat("0x", std::string(3400, 'f'));
  Expect("'<=9007199254740992'", {.yes = {"9007199254740992", Tagged("int", "-" + huge)},
                                  .no = {Tagged("int", "9007199254740993"), Tagged("int", huge)}});
  Expect("'<=0.1'", {.yes = {"0.1", Tagged("decimal", "1E-999999999999999999")},
                     .no = {Tagged("decimal", "0.1000000000000000000000000000001"),
                            Tagged("decimal", "1E+999999999999999999")}});
}

TEST(Constraint, ListsAllowExactValues) {
  Expect("['USD', 'EUR']", {.yes = {"\"USD\""},
                            .no = {"\"GBP\"", "\"\""},
                            .unsure = {"\"usd\"", "\" USD\"", "1", "null", "[\"USD\"]"}});
  Expect("[1, 2.5]", {.yes = {"1.0", "2.5"}, .no = {"2"}, .unsure = {"true", "\"1\""}});
  Expect("false", {.yes = {"false"}, .no = {"true"}, .unsure = {"0", "\"false\"", "null"}});
  Expect("{ equals = 'a' }", {.yes = {"\"a\""}, .no = {"\"b\""}});
  Expect("\"=='a b'\"", {.yes = {"\"a b\""}, .no = {"\"a\""}});
  Expect("'!=null'", {.yes = {"0", "[]"}, .no = {"null"}});
}

TEST(Constraint, ForbiddenValuesAreNotDodgedBySpelling) {
  Expect("{ not_in = ['admin', 'Émile', 'straße', 0] }",
         {.yes = {"\"bob\"", "\"émil\"", "\"Ãmile\"", "1"},
          .no = {"\"admin\"", "0"},
          .unsure = {"\"ADMIN\"", "\"admin\\f\"", "\"\u00A0admin\u3000\"", "\"admin\\n\"",
                     "\"admın\"", "\"éMILE\"", "\"STRASSE\"", "\"0\"", "null", "false",
                     "[\"admin\"]", Tagged("bytes", "YWRtaW4="), Tagged("str", "YWRtaW4=")}});
  Expect("'!=prod'", {.yes = {"\"test\""}, .no = {"\"prod\""}, .unsure = {"\"Prod\""}});
}

TEST(Constraint, LooksIntoText) {
  Expect("'startswith:/api/a,b'",
         {.yes = {"\"/api/a,b/x\""}, .no = {"\"/x\""}, .unsure = {"\"/API/a,b\"", "1"}});
  Expect(
      "{ starts_with = 'a', ends_with = ['.csv', '.tsv'], contains = '-' }",
      {.yes = {"\"a-.csv\"", "\"a-b.tsv\""}, .no = {"\"a.csv\"", "\"b-.csv\"", "\"a-.csv.exe\""}});
  Expect("{ matches = 'acct_[0-9]+|me' }", {.yes = {"\"acct_12\"", "\"me\""},
                                            .no = {"\"xacct_1\"", "\"acct_1x\"", "\"acct_1\\nme\""},
                                            .unsure = {"\"acct_1\\n\"", "\"ACCT_1\"", "12"}});
  Expect("{ matches = 'drop.*' }", {.unsure = {"\"DROP\\ntable\""}});
}

TEST(Constraint, NormalisesPaths) {
  Expect("{ under = '/data/' }", {.yes = {"\"/data\"", "\"/data/a/../b\"", "\"//data/./a\""},
                                  .no = {"\"/data/../etc\"", "\"/database\"", "\"/\""},
                                  .unsure = {"\"data/a\"", "\"/DATA/a\"", R"("/data/..\\x")",
                                             R"("/data/a\u0000")", "\"\"", "\"/../data\"", "1"}});
  Expect("{ under = '.' }", {.yes = {"\"a/b\""}, .unsure = {"\"../a\"", "\"/a\"", "\"~/a\""}});
}

TEST(Constraint, MeasuresCharactersItemsAndBytes) {
  Expect("{ max_length = 2 }",
         {.yes = {"\"é😀\"", "[1,2]", R"({"a":1})", Tagged("bytes", "YWI="), Tagged("bytes", "")},
          .no = {"\"abc\"", R"({"$type":"set","value":[1,2,3]})", Tagged("bytes", "YWJj")},
          .unsure = {"1", "null", Tagged("date", "2026-01-01")}});
}

TEST(Constraint, Combines) {
  Expect("{ each = '>0' }", {.yes = {"[]", R"({"$type":"tuple","value":[1]})"},
                             .no = {"[1,0]"},
                             .unsure = {"1", "[1,\"2\"]"}});
  Expect("{ each = { price = '<=5', n = [1] } }", {.yes = {R"([{"price":5,"n":1}])"},
                                                   .no = {R"([{"price":5,"n":2}])"},
                                                   .unsure = {R"([{"n":1}])"}});
  Expect("{ any_of = ['<0', ['auto']] }", {.yes = {"-1", "\"auto\""}, .unsure = {"1", "\"x\""}});
  Expect("{ optional = true, any_of = ['<5'] }", {.yes = {"null", "4"}, .no = {"5"}});
}

TEST(Constraint, ForApprovalAnyItemOrFieldIsEnough) {
  Expect("{ each = { price = '>5', n = '>1' } }",
         {.yes = {R"([{"price":1,"n":1},{"price":1,"n":2}])"},
          .no = {"[]", R"([{"price":1,"n":1}])"},
          .unsure = {R"([{"price":"9","n":1}])"}},
         "approval");
  Expect("{ optional = true, equals = 1 }", {.yes = {"1"}, .no = {"null"}}, "approval");
}

TEST(Constraint, ReachesNestedFieldsOnlyWhereTheyAreClear) {
  for (const char* text : {"{ a.value = '<5' }", "{ 'a.value' = '<5' }"}) {
    Expect(text, {.yes = {R"({"a":{"value":1}})"},
                  .no = {R"({"a":{"value":9}})"},
                  .unsure = {"{}", "1", R"({"a":{"value":1,"VALUE":9}})",
                             R"({"a":{"value":1},"A":{}})", R"({"a":{"$type":"x","value":1}})"}});
  }
  Expect("{ size = { optional = true, equals = 1 } }",
         {.yes = {"{}", "null"}, .unsure = {R"({"Size":9})", R"({"ſize":9})", "[]"}});
}

TEST(Constraint, SaysWhyItCannotBeParsed) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"'=<5'", "cannot parse the constraint \"=<5\""},
      {"'<=five'", "cannot parse"},
      {"'<=nan'", "cannot parse"},
      {"'>0 <5'", "cannot parse"},
      {"'!=1 and <5'", "cannot parse"},
      {"'>0,'", "cannot parse"},
      {"''", "cannot parse"},
      {"'<=1,000'", "a comma starts another comparison"},
      {"5", R"(ambiguous: write "<=5" or "==5")"},
      {"'USD'", "write [\"USD\"]"},
      {"'startswith:'", "is missing"},
      {"['>0', '<5']", "join comparisons in one string"},
      {"[[1]]", "expected a string, a number or a boolean"},
      {"{}", "constrains nothing"},
      {"{ optional = true }", "constrains nothing"},
      {"{ startswith = 'a' }", "did you mean \"starts_with\"?"},
      {"{ not_inn = ['a'] }", "did you mean \"not_in\"?"},
      {"{ match = 'a' }", "did you mean \"matches\"?"},
      {"{ matches = '(' }", "missing )"},
      {"{ contains = '' }", "the text is empty"},
      {"{ under = '/a/*' }", "write a folder"},
      {"{ any_of = [] }", "one or more"},
      {"{ max_length = -1 }", "whole number"},
  };
  for (const auto& [text, expected] : cases) {
    const std::string problem = Problem(WithConstraint(text));
    EXPECT_THAT(problem, HasSubstr("p.toml:2: tools.t.arguments.x")) << text;
    EXPECT_THAT(problem, HasSubstr(expected)) << text;
  }
}

TEST(Number, AgreesWithIntegerArithmetic) {
  const auto cents = [](int count) { return Number::Parse(Concat(count, "e-2")).value(); };
  for (int left = 0; left < 1200; left += 37) {
    for (int right = 0; right < 1200; right += 25) {
      EXPECT_EQ(cents(left) + cents(right), cents(left + right));
      EXPECT_EQ(cents(left + right) - cents(right), cents(left));
      EXPECT_EQ(cents(left - 600) <=> cents(right - 600), left <=> right);
    }
  }
}

TEST(Number, BecomesJsonWithoutLoss) {
  const auto json = [](const char* text) { return Number::Parse(text).value().ToJson().Dump(); };
  EXPECT_EQ(json("9e2"), "900");
  EXPECT_EQ(json("-0.0"), "0");
  EXPECT_EQ(json("0.250"), "0.25");
  EXPECT_EQ(json("9007199254740993"), Tagged("int", "9007199254740993"));
  EXPECT_EQ(json("0.10000000000000000001"), Tagged("decimal", "0.10000000000000000001"));
}

}  // namespace
}  // namespace stockade
