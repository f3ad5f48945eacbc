#include <gmock/gmock.h>

#include "base/text.h"
#include "policy/parsing.h"
#include "policy/tool_rule.h"

namespace stockade {
namespace {

Edges EdgesOf(std::string_view text, const std::string& key = "arguments") {
  const Policy policy = Must(ParseFile(Concat("[tools.t]\n", key, " = { x = ", text, " }")));
  const ToolRule& rule = *policy.tools.value.at(0);
  const Constraint& constraint =
      *(key == "arguments" ? rule.arguments : rule.ask_when).at(0).constraint;
  Edges edges = constraint.FindEdges(Json());
  for (const Json& value : edges.inside) EXPECT_EQ(constraint.Test(value), Match::kYes) << text;
  for (const Json& value : edges.outside) EXPECT_EQ(constraint.Test(value), Match::kNo) << text;
  return edges;
}

// The distinct values inside, and then those outside.
std::string Sides(std::string_view text, const std::string& key = "arguments") {
  const Edges edges = EdgesOf(text, key);
  std::string shown;
  for (const Json::Array& side : {edges.inside, edges.outside}) {
    Json::Array distinct;
    for (const Json& value : side) {
      if (std::ranges::count(distinct, value) == 0) distinct.push_back(value);
    }
    shown += Json(distinct).Dump();
  }
  return shown;
}

TEST(ConstraintEdges, ABoundIsOnOneSideAndItsNeighbourOnTheOther) {
  EXPECT_EQ(Sides("'>0, <=1000'"), "[0.01,1000][0,1000.01]");
  EXPECT_EQ(Sides("'>=0'"), "[0][-0.01]");
  EXPECT_EQ(Sides("'<-2.5'"), "[-2.501][-2.5]");
}

TEST(ConstraintEdges, ListedValuesHaveNearMisses) {
  EXPECT_EQ(Sides("['a', 'ax', 3, true]"), R"(["a","ax",3,true]["axx",3.01,false])");
  EXPECT_EQ(Sides("{ not_in = ['root'] }"), R"(["rootx"]["root"])");
}

TEST(ConstraintEdges, TextMissesByOneCharacter) {
  EXPECT_EQ(Sides("{ ends_with = 'é.md' }"), R"(["é.md"]["_.md"])");
  EXPECT_EQ(Sides("{ under = '/docs' }"), R"(["/docs/x"]["/docsx/x","/docs/../x"])");
  EXPECT_EQ(Sides("{ matches = 'a[0-9]+' }"), R"(["a0"]["a0!","!a0","_0",""])");
}

TEST(ConstraintEdges, EachPartIsMissedWhileTheOthersAreMet) {
  EXPECT_EQ(Sides("{ max_length = 3, starts_with = 'ab' }"), R"(["ab","abb"]["abbb","_b"])");
  EXPECT_EQ(Sides("{ each = '<=5', max_length = 2 }"), "[[5],[5,5]][[5,5.01],[5,5,5]]");
  EXPECT_EQ(Sides("{ optional = true, any_of = ['<1', '>9'] }"), "[0.99,9.01,null][1,9]");
  EXPECT_EQ(Sides("{ each = { a = '<1', b = '>9' } }"),
            R"([[{"a":0.99,"b":9.01}]])"
            R"([[{"a":0.99,"b":9.01},{"a":1,"b":9.01}],[{"a":0.99,"b":9.01},{"a":0.99,"b":9}]])");
}

TEST(ConstraintEdges, OneItemIsEnoughForApproval) {
  EXPECT_EQ(Sides("{ each = '>5' }", "approval"), "[[5,5.01]][[5]]");
}

TEST(ConstraintEdges, WhatHasNoExampleIsLeftEmptyOrCalledPartial) {
  EXPECT_EQ(Sides("'>5, <5'"), "[][]");
  EXPECT_EQ(Sides("{ matches = '[a-z]{200}' }"), "[][]");
  EXPECT_EQ(Sides("{ max_length = 1000000000 }"), R"([""][])");
  EXPECT_TRUE(EdgesOf("{ starts_with = 'a', max_length = 1000000000 }").partial);
  EXPECT_FALSE(EdgesOf("{ starts_with = 'a', max_length = 10 }").partial);
}

}  // namespace
}  // namespace stockade
