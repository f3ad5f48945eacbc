#include "gate/schema_fault.h"

#include <algorithm>

#include "base/text.h"
#include "policy/spelling.h"
#include "policy/value.h"

namespace stockade {
namespace {

constexpr size_t kMaxNamedAlternatives = 50;

std::string DescribeType(std::string_view type) {
  if (type == "null" || type == "bytes") return std::string(type);
  if (type == "array") return "a list";
  return Concat(type == "integer" || type == "object" ? "an " : "a ", Abbreviate(type, 40));
}

std::string DescribeExpected(const SchemaNode& node) {
  std::vector<std::string> words;
  const auto add = [&words](std::string word) {
    if (words.size() < kMaxNamedAlternatives && std::ranges::count(words, word) == 0) {
      words.push_back(std::move(word));
    }
  };
  for (const SchemaNode* part : node.Possibly()) {
    if (part->choices) {
      for (const Json& choice : *part->choices) add(Abbreviate(choice.Dump(), 80));
    } else {
      for (const std::string& type : part->types) add(DescribeType(type));
    }
  }
  return words.empty() ? "left out" : Join(words, " or ");
}

std::string DescribeSize(SchemaNode::Size size) {
  if (size.least == size.most) return Concat("exactly ", size.most);
  if (size.most == SIZE_MAX) return Concat("at least ", size.least);
  if (size.least == 0) return Concat("at most ", size.most);
  return Concat(size.least, " to ", size.most);
}

std::string DescribeNeed(const SchemaFault& fault) {
  using Kind = SchemaFault::Kind;
  const SchemaNode& node = *fault.node;
  switch (fault.kind) {
    case Kind::kBound:
      return Concat("be ",
                    constraint::Combine(constraint::Quantifier::kAll, node.bounds)->Describe());
    case Kind::kLength:
      return Concat("have ", DescribeSize(node.length), " characters");
    case Kind::kPattern:
      return Concat("match the regular expression ", Quoted(node.pattern_text));
    case Kind::kItemCount:
      return Concat("have ", DescribeSize(node.item_count), " items");
    case Kind::kSeveralMatch:
      return "fit just one of its alternative forms";
    default:
      return Concat("be ", DescribeExpected(node));
  }
}

}  // namespace

std::string SchemaFault::Describe() const {
  std::string place;
  for (size_t i = path.size(); i-- > 0;) {
    if (const auto* name = std::get_if<std::string_view>(&path[i])) {
      place += Concat(place.empty() ? "" : ".", EscapeForTerminal(Abbreviate(*name, 80)));
    } else {
      place += Concat('[', std::get<size_t>(path[i]), ']');
    }
  }
  place = path.empty() ? "the set of arguments" : Abbreviate(place, 300);
  if (kind == Kind::kMissing) return Concat(place, " is required");
  if (kind == Kind::kUnknown) {
    Names names;
    for (const auto& property : node->properties) names.emplace_back(property.first);
    return Concat("there is no argument ", place, Suggest(std::get<0>(path.front()), names));
  }
  return Concat(place, " must ", DescribeNeed(*this), ", but it is ",
                value->is_null() ? "null" : DescribeValue(*value));
}

}  // namespace stockade
