#include "policy/parse_constraint.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "policy/spelling.h"

namespace stockade {
namespace {

using constraint::Literals;
using constraint::Place;
using constraint::Quantifier;
using Kind = Node::Kind;

constexpr std::array<std::string_view, 11> kOperators = {
    "equals", "not_in",     "starts_with", "ends_with", "contains", "matches",
    "under",  "max_length", "each",        "any_of",    "optional"};

// Longer spellings come first.
constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kRelations = {{{"<=", "<="},
                                                                                      {">=", ">="},
                                                                                      {"==", "=="},
                                                                                      {"!=", "!="},
                                                                                      {"≤", "<="},
                                                                                      {"≥", ">="},
                                                                                      {"≠", "!="},
                                                                                      {"<", "<"},
                                                                                      {">", ">"}}};

// Whether `key` is an operator, or so near to one that it is more likely a slip than a field.
bool LooksLikeOperator(std::string_view key) {
  return std::ranges::any_of(kOperators, [key](std::string_view name) {
    return SpellingDistance(key, name) <= (name.size() > 4 ? 1U : 0U);
  });
}

// Whether `node` has a key of its own below an argument, as in tools.NAME.arguments.ARGUMENT.KEY.
bool CouldBeMisspeltOperator(const Node& node) {
  size_t depth = 0;
  for (const Node* above = node.parent; above != nullptr; above = above->parent) ++depth;
  return depth > 4 && !node.key.empty() && !LooksLikeOperator(node.key);
}

Failure Unparsable(const Node& node) {
  std::string hint;
  if (node.kind == Kind::kNumber) {
    hint =
        Concat("; a bare number is ambiguous: write \"<=", node.text, "\" or \"==", node.text, '"');
  } else if (node.kind == Kind::kString && Trim(node.text).find_first_of("<>=!") != 0) {
    hint = Concat("; to allow just this value, write [", Quoted(node.text), ']');
  }
  if (CouldBeMisspeltOperator(node)) {
    hint += Concat(". If ", Quoted(node.key), " is not a nested argument",
                   Suggest(node.key, {kOperators.begin(), kOperators.end()}).replace(0, 1, ","));
  }
  return node.Error(Concat(
      "cannot parse the constraint ", Quoted(node.text),
      R"(: expected comparisons such as ">0, <=1000.5", a list of values, "startswith:…" or a table)",
      hint));
}

// The operand of == or !=.
std::optional<Literals> ParseOperand(std::string_view text) {
  Literals value;
  if (std::optional<Number> number = ParseWrittenNumber(text)) {
    value.numbers.push_back(*std::move(number));
  } else if (const std::string word = ToLower(text); word == "true" || word == "false") {
    value.booleans.push_back(word == "true");
  } else if (text == "null" || text == "None") {
    value.null = true;
  } else if (text.size() >= 2 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0]) {
    value.strings.emplace_back(text.substr(1, text.size() - 2));
  } else if (!text.empty() && text.find_first_of("<>=!'\" ") == std::string_view::npos) {
    value.strings.emplace_back(text);
  } else {
    return std::nullopt;
  }
  return value;
}

// Null if `text` is no comparison.
ConstraintPtr ParseComparison(std::string_view text) {
  for (const auto& [spelling, relation] : kRelations) {
    if (!text.starts_with(spelling)) continue;
    const std::string_view operand = Trim(text.substr(spelling.size()));
    if (relation == "==" || relation == "!=") {
      const std::optional<Literals> value = ParseOperand(operand);
      if (!value) return nullptr;
      return relation == "==" ? constraint::OneOf(*value) : constraint::NoneOf(*value);
    }
    std::optional<Number> bound = ParseWrittenNumber(operand);
    return bound ? constraint::Compare(relation, *std::move(bound)) : nullptr;
  }
  return nullptr;
}

Result<ConstraintPtr> ParseText(const Node& node) {
  constexpr std::string_view kPrefix = "startswith:";
  if (ToLower(node.text).starts_with(kPrefix)) {
    const size_t start = node.text.find_first_not_of(' ', kPrefix.size());
    if (start == std::string::npos) return node.Error("the text after \"startswith:\" is missing");
    return constraint::HasText(Place::kStart, {node.text.substr(start)});
  }
  std::vector<ConstraintPtr> parts;
  for (const std::string_view piece : Split(node.text, ',')) {
    if (parts.emplace_back(ParseComparison(Trim(piece))) != nullptr) continue;
    if (parts.size() > 1 && ParseWrittenNumber(piece)) {
      return node.Error(Concat("in ", Quoted(node.text), ", a comma starts another comparison; ",
                               "write numbers with a point for decimals, as in 1000.5"));
    }
    return Unparsable(node);
  }
  return constraint::Combine(Quantifier::kAll, std::move(parts));
}

Status AddLiteral(const Node& node, Literals& values) {
  if (node.kind == Kind::kString) {
    values.strings.push_back(node.text);
  } else if (node.kind == Kind::kNumber) {
    STOCKADE_TRY(values.numbers.emplace_back(), node.ExactNumber());
  } else if (node.kind == Kind::kBoolean) {
    values.booleans.push_back(node.text == "true");
  } else if (node.kind == Kind::kNull) {
    values.null = true;
  } else {
    return node.Error("expected a string, a number or a boolean");
  }
  return {};
}

// A list of values, or a single one.
Result<Literals> ParseLiterals(const Node& node) {
  Literals values;
  if (node.kind != Kind::kList) {
    STOCKADE_CHECK(AddLiteral(node, values));
    return values;
  }
  for (const Node& item : node.children) {
    if (item.text.find_first_of("<>") == 0 && ParseComparison(item.text) != nullptr) {
      return item.Error(R"(a list holds plain values; join comparisons in one string: ">0, <=10")");
    }
    STOCKADE_CHECK(AddLiteral(item, values));
  }
  return values;
}

Result<ConstraintPtr> ParseSubstrings(const Node& node, Place place) {
  STOCKADE_TRY(std::vector<std::string> texts, node.Strings());
  if (texts.empty() || std::ranges::count(texts, "") > 0) return node.Error("the text is empty");
  return constraint::HasText(place, std::move(texts));
}

Result<ConstraintPtr> ParseAlternatives(const Node& node, Purpose purpose) {
  if (node.kind != Kind::kList || node.children.empty()) {
    return node.Error("expected a list of one or more constraints");
  }
  std::vector<ConstraintPtr> parts;
  for (const Node& item : node.children) {
    STOCKADE_TRY(parts.emplace_back(), ParseConstraint(item, purpose));
  }
  return constraint::Combine(Quantifier::kAny, std::move(parts));
}

Quantifier CautiousFor(Purpose purpose) {
  return purpose == Purpose::kAllow ? Quantifier::kAll : Quantifier::kAny;
}

Result<ConstraintPtr> ParseOperator(const Node& node, Purpose purpose) {
  if (node.key == "starts_with") return ParseSubstrings(node, Place::kStart);
  if (node.key == "ends_with") return ParseSubstrings(node, Place::kEnd);
  if (node.key == "contains") return ParseSubstrings(node, Place::kAnywhere);
  if (node.key == "any_of") return ParseAlternatives(node, purpose);
  if (node.key == "matches") return node.Parsed(constraint::Matches);
  if (node.key == "under") return node.Parsed(constraint::Under);
  if (node.key == "equals") {
    Literals value;
    STOCKADE_CHECK(AddLiteral(node, value));
    return constraint::OneOf(value);
  }
  if (node.key == "not_in") {
    STOCKADE_TRY(const Literals values, ParseLiterals(node));
    return constraint::NoneOf(values);
  }
  if (node.key == "max_length") {
    STOCKADE_TRY(const int64_t length, node.Count());
    return constraint::MaxLength(length);
  }
  if (node.key == "each") {
    STOCKADE_TRY(ConstraintPtr item, ParseConstraint(node, purpose));
    return constraint::Items(CautiousFor(purpose), std::move(item));
  }
  return node.Error(
      Concat("unknown key", Suggest(node.key, {kOperators.begin(), kOperators.end()}),
             R"( (Reach a nested argument of this name with a quoted "outer.inner".))"));
}

Result<ConstraintPtr> ParseTable(const Node& node, Purpose purpose) {
  std::vector<ConstraintPtr> parts;
  std::vector<ConstraintPtr> fields;
  bool optional = false;
  for (const Node& child : node.children) {
    if (child.key == "optional") {
      STOCKADE_TRY(optional, child.Boolean());
    } else if (LooksLikeOperator(child.key)) {
      STOCKADE_TRY(parts.emplace_back(), ParseOperator(child, purpose));
    } else {
      STOCKADE_TRY(std::vector<std::string> path, FieldNames(child));
      STOCKADE_TRY(ConstraintPtr field, ParseConstraint(child, purpose));
      fields.push_back(constraint::Field(std::move(path), std::move(field)));
    }
  }
  if (!fields.empty())
    parts.push_back(constraint::Combine(CautiousFor(purpose), std::move(fields)));
  if (parts.empty()) return node.Error("this table constrains nothing");
  ConstraintPtr all = constraint::Combine(Quantifier::kAll, std::move(parts));
  if (!optional) return all;
  return constraint::Optional(purpose == Purpose::kAllow ? Match::kYes : Match::kNo,
                              std::move(all));
}

}  // namespace

Result<ConstraintPtr> ParseConstraint(const Node& node, Purpose purpose) {
  if (node.kind == Kind::kTable) return ParseTable(node, purpose);
  if (node.kind == Kind::kString) return ParseText(node);
  if (node.kind != Kind::kList && node.kind != Kind::kBoolean) return Unparsable(node);
  STOCKADE_TRY(const Literals values, ParseLiterals(node));
  return constraint::OneOf(values);
}

bool HoldsOnlyFields(const Node& node) {
  return node.kind == Kind::kTable && !node.children.empty() &&
         std::ranges::none_of(node.children, LooksLikeOperator, &Node::key);
}

Result<std::vector<std::string>> FieldNames(const Node& node) {
  const Names names = Split(node.key, '.');
  if (names.size() > Node::kMaxDepth || node.key.size() > 1000 ||
      std::ranges::count(names, "") > 0) {
    return node.Error("this is not an argument's name, nor a dotted path to one");
  }
  return std::vector<std::string>(names.begin(), names.end());
}

}  // namespace stockade
