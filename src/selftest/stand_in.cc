#include "selftest/stand_in.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace stockade::selftest {
namespace {

char LetterFor(std::string_view set) {
  constexpr std::string_view kLetters =
      "abcdefghijklmnopqrstuvwxyz0123456789_-ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  const ToolRule glob{.pattern = std::string(set)};
  const auto* found =
      std::ranges::find_if(kLetters, [&glob](char letter) { return glob.Matches({letter}); });
  return found == kLetters.end() ? '_' : *found;
}

std::string FillGlob(std::string_view glob, std::string_view filler) {
  std::string name;
  while (!glob.empty()) {
    const size_t set_end = glob[0] == '[' ? glob.find(']', 2) : std::string_view::npos;
    const size_t size = set_end == std::string_view::npos ? 1 : set_end + 1;
    if (glob[0] == '*') {
      name += filler;
    } else {
      name += glob[0] == '?' || size > 1 ? LetterFor(glob.substr(0, size)) : glob[0];
    }
    glob.remove_prefix(size);
  }
  return name;
}

Json FindArguments(const Rules& rules) {
  const ConstraintPtr allowed = AllConditionsOf(rules);
  const Json::Array examples = allowed->FindEdges(Json::Object()).inside;
  Json arguments = examples.empty() ? Json(Json::Object()) : examples.front();
  for (const auto& rule : rules) {
    for (const ArgumentCondition& condition : rule->ask_when) {
      const ConstraintPtr asks = OnArguments(condition);
      if (asks->Test(arguments) == Match::kNo) continue;
      const Json::Array quiet = asks->FindEdges(arguments).outside;
      const auto found = std::ranges::find_if(
          quiet, [&allowed](const Json& one) { return allowed->Test(one) == Match::kYes; });
      if (found != quiet.end()) arguments = *found;
    }
  }
  return arguments;
}

}  // namespace

std::optional<StandIn> StandIn::For(const ToolRule& rule, const Rules& all,
                                    std::string_view filler) {
  StandIn tool{.name = FillGlob(rule.pattern, filler)};
  if (!rule.Matches(tool.name)) return std::nullopt;
  std::ranges::copy_if(all, std::back_inserter(tool.rules),
                       [&tool](const auto& one) { return one->Matches(tool.name); });
  tool.arguments = FindArguments(tool.rules);
  return tool;
}

ConstraintPtr OnArguments(const ArgumentCondition& condition) {
  return constraint::Field(condition.argument.path, condition.constraint);
}

// Totals come first, so that their amounts start from zero and stay small.
ConstraintPtr AllConditionsOf(const Rules& rules) {
  std::vector<ConstraintPtr> parts;
  for (const auto& rule : rules) {
    for (const TotalLimit& total : rule->totals) {
      parts.push_back(OnArguments({total.argument, constraint::Compare(">=", Number())}));
    }
  }
  for (const auto& rule : rules) {
    std::ranges::transform(rule->arguments, std::back_inserter(parts), OnArguments);
  }
  return constraint::Combine(constraint::Quantifier::kAll, std::move(parts));
}

}  // namespace stockade::selftest
