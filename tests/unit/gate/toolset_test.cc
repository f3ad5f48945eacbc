#include "gate/toolset.h"

#include <gmock/gmock.h>

#include "gate/gate_fixture.h"
#include "gate/guest_names.h"
#include "gate/prompt.h"

namespace stockade {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view kShop = R"([{"name": "shop.place-order", "description": "Orders goods.",
  "parameters": {"type": "object", "required": ["lines"], "properties": {
    "lines": {"type": "array", "items": {"$ref": "#/$defs/Line"}, "description": "What to buy."},
    "for": {"anyOf": [{"$ref": "#/$defs/Person"}, {"type": "null"}], "default": null},
    "speed": {"enum": ["slow", "fast"], "default": "slow"},
    "extra": {"type": "object"}},
    "$defs": {
      "Line": {"type": "object", "required": ["count"], "properties": {"count": {"type": "integer", "minimum": 1}}},
      "Person": {"type": "object", "properties": {"name": {"type": "string"}, "boss": {"$ref": "#/$defs/Person"}}}}},
  "returns": {"type": "object", "title": "Receipt", "required": ["pdf"], "properties": {"pdf": {"x-type": "bytes"}}}}])";

std::string BindProblem(std::string policy, std::string_view tools) {
  return Problem(Toolset::Bind(Must(ParseFile(std::move(policy))), Value(tools)));
}

std::string NamesProblem(const std::vector<std::string>& names) {
  Json::Array tools;
  for (const std::string& name : names) tools.emplace_back(Json::Object{{"name", name}});
  return Problem(Toolset::Bind(Policy(), tools));
}

std::string PromptFor(std::string text, std::string_view tools, std::string_view language) {
  const Policy policy = Must(ParseFile(std::move(text)));
  return Prompt(policy, *Must(Toolset::Bind(policy, Value(tools))), language);
}

TEST(Toolset, RefusesARuleForAToolThatDoesNotExist) {
  EXPECT_THAT(BindProblem("\n[tools.pya]", kTools),
              HasSubstr("p.toml:2: tools.pya: there is no tool \"pya\"; did you mean \"pay\"?"));
  EXPECT_EQ(BindProblem("[tools.pya]\noptional = true\n[tools.'x*']", kTools), "(no failure)");
}

TEST(Toolset, RefusesARuleForAnArgumentThatDoesNotExist) {
  for (const char* line :
       {"arguments.amuont = '>1'", "total.amuont = 1", "approval.amuont = '>1'"}) {
    const std::string problem = BindProblem(Concat("[tools.pay]\n", line), kTools);
    EXPECT_THAT(problem, HasSubstr("p.toml:2: "));
    EXPECT_THAT(problem, HasSubstr("has no argument \"amuont\"; did you mean \"amount\"?"));
  }
  EXPECT_THAT(BindProblem("tools.'mail.*'.arguments.to = ['a']", kTools),
              HasSubstr("the tool \"mail.read\" has no argument \"to\""));
}

TEST(Toolset, FollowsRulesIntoNestedModels) {
  const auto problem = [](const char* rule) {
    return BindProblem(Concat("tools.'*'.arguments.", rule), kShop);
  };
  for (const char* rule :
       {"for.boss.boss.name = ['a']", "lines.each.count = '<5'", "extra.any.thing = [1]"}) {
    EXPECT_EQ(problem(rule), "(no failure)");
  }
  EXPECT_THAT(problem("for.boss.nmae = ['a']"), HasSubstr("in for.boss; did you mean \"name\"?"));
  EXPECT_THAT(problem("lines.each.cuont = '<5'"), HasSubstr("in lines[]; did you mean \"count\"?"));
  EXPECT_THAT(problem("lines.count = '<5'"), HasSubstr("{ each = … }"));
  EXPECT_THAT(problem("for.name.each = ['a']"), HasSubstr("takes no list as for.name"));
  EXPECT_THAT(problem("speed.one_of = ['a']"), HasSubstr("has no argument \"one_of\" in speed"));
}

TEST(Toolset, RefusesNamesThatCollideInEitherGuest) {
  const std::vector<std::vector<std::string>> colliding = {{"a", "a"},
                                                           {"a-b", "a_b"},
                                                           {"a.b", "a_", "a"},
                                                           {"x.from", "x.from_"},
                                                           {"delete", "delete_"},
                                                           {"3d", "_3d"},
                                                           {"a→b", "a_b"},
                                                           {"Denied"},
                                                           {"list-tools"},
                                                           {"ToolError.x"}};
  for (const auto& names : colliding)
    EXPECT_THAT(NamesProblem(names), HasSubstr("collide")) << names[0];
  EXPECT_EQ(NamesProblem({"a.b", "a.c", "a_b", "A_b", "ab", "x.Denied", "天气", "时间"}),
            "(no failure)");
  for (const char* name : {"", "a..b", "a.", "a\nb"}) {
    EXPECT_THAT(NamesProblem({name}), HasSubstr("cannot name a tool"));
  }
  EXPECT_EQ(GuestName("my-mcp.import", GuestSyntax::kPython), "my_mcp.import_");
  EXPECT_EQ(GuestName("नमस्ते", GuestSyntax::kPython), "नमस्ते");
}

TEST(Toolset, HoldsAThousandTools) {
  std::vector<std::string> names;
  while (names.size() < Toolset::kMaxTools) names.push_back(Concat("tool", names.size()));
  EXPECT_EQ(NamesProblem(names), "(no failure)");
  names.emplace_back("more");
  EXPECT_THAT(NamesProblem(names), HasSubstr("the limit is 1000"));
}

TEST(Toolset, RefusesSchemasThatItCannotFollow) {
  for (const char* schema :
       {R"({"type": "string"})", R"({"properties": []})", R"({"$ref": "other.json"})",
        R"({"properties": {"a": {"type": "str"}}})", R"({"properties": {"a": "string"}})",
        R"({"anyOf": 1})", R"({"default": {"$type": "dict", "value": 1}})"}) {
    EXPECT_THAT(BindProblem("", Concat(R"([{"name": "t", "parameters": )", schema, "}]")),
                HasSubstr("the schema of the tool \"t\" cannot be used"))
        << schema;
  }
}

TEST(Prompt, GivesPythonSignaturesWithNestedModels) {
  EXPECT_THAT(PromptFor("tools.'shop.place-order'.max_calls = 3", kShop, "python"),
              HasSubstr(R"(```python
class Line(TypedDict):
    count: int  # (>= 1)

class Person(TypedDict):
    name: NotRequired[str]
    boss: NotRequired[Person]

class Receipt(TypedDict):
    pdf: bytes

async def shop.place_order(lines: list[Line], for_: Person | None = None, speed: Literal["slow", "fast"] = "slow", extra: dict[str, Any] = ...) -> Receipt:
    """Orders goods.
    lines: What to buy.
    Rule: At most 3 calls.
    """
```)"));
}

TEST(Prompt, GivesTypeScriptSignatures) {
  const std::string prompt = PromptFor("", kShop, "javascript");
  EXPECT_THAT(prompt, HasSubstr("interface Person {\n  name?: string;\n  boss?: Person;\n}"));
  EXPECT_THAT(prompt,
              HasSubstr(R"(function shop.place_order(args: {lines: Line[], for?: Person | null, )"
                        R"(speed?: "slow" | "fast" /* = "slow" */, extra?: Record<string, any>}): )"
                        "Promise<Receipt>;"));
}

TEST(Prompt, StatesLimitsAndMountsButNoHostPath) {
  const std::string prompt = PromptFor(
      "limits.timeout = 5\n[[mounts]]\nhost = '/home/canary'\nguest = '/data'", "null", "python");
  EXPECT_THAT(prompt, HasSubstr("may take 5s, use 512MiB"));
  EXPECT_THAT(prompt, HasSubstr("/data holds the user's files, read-only"));
  EXPECT_THAT(prompt, Not(HasSubstr("canary")));
  EXPECT_THAT(prompt, Not(HasSubstr("## Tools")));
}

TEST(Prompt, LeavesOutDeniedToolsWhichStayCallable) {
  const char* policy = "[tools.pay]\n[tools.'mail.send']\nmax_calls = 0";
  const std::string prompt = PromptFor(policy, kTools, "python");
  EXPECT_THAT(prompt, HasSubstr("async def pay(amount: Any, currency: str = \"USD\") -> bool:"));
  EXPECT_THAT(prompt, Not(HasSubstr("mail.")));
  EXPECT_EQ(Must(Toolset::Bind(Must(ParseFile(policy)), Value(kTools)))->names(),
            Value(R"(["pay", "mail.read", "mail.send"])"));
}

}  // namespace
}  // namespace stockade
