#include <algorithm>
#include <cmath>

#include "gate/schema.h"
#include "gate/schema_fault.h"
#include "gate/value_form.h"
#include "policy/value.h"

namespace stockade {
namespace {

using Kind = SchemaFault::Kind;

// Alternatives within alternatives could take exponential time, and defaults could multiply a
// call's size, so all work is counted: about one step for a value or for 16 bytes of text.
constexpr size_t kFreeSteps = 200'000;
constexpr size_t kStepsPerByte = 8;
constexpr size_t kMaxSteps = 32'000'000;
constexpr size_t kStepsPerNumber = 16;  // To compare two exactly.
constexpr size_t kMaxRecursion = 1000;

bool IsOfType(std::string_view type, const Json& value) {
  const std::string_view tag = TagOf(value);
  if (type == "string") return value.string() != nullptr || tag == "str";
  if (type == "number") {
    return value.integer() != nullptr || value.real() != nullptr || tag == "int" ||
           tag == "float" || tag == "decimal";
  }
  if (type == "integer") {
    return value.integer() != nullptr || tag == "int" ||
           (value.real() != nullptr && *value.real() == std::floor(*value.real()));
  }
  if (type == "boolean") return value.boolean() != nullptr;
  if (type == "null") return value.is_null();
  if (type == "object" || type == "dict") return FieldsOf(value) != nullptr || tag == "dict";
  if (type == "array" || type == "tuple" || type == "set" || type == "frozenset") {
    return ItemsOf(value) != nullptr;
  }
  return !tag.empty() && type == tag;
}

size_t Weight(const Json& value) {
  if (const std::string* text = value.string()) return 1 + (text->size() / 16);
  if (value.object() == nullptr) return 1;
  return 1 + value.object()->size() + (value["value"].StringOr("").size() / 16);
}

bool Within(SchemaNode::Size size, size_t count) {
  return count >= size.least && count <= size.most;
}

const SchemaNode* ItemSchema(const SchemaNode& node, size_t index) {
  return index < node.prefix_items.size() ? node.prefix_items[index] : node.items;
}

// Null if any value will do.
const SchemaNode* PropertySchema(const SchemaNode& node, std::string_view name) {
  const auto named = node.property_index.find(name);
  if (named != node.property_index.end()) return named->second;
  for (const auto& [pattern, schema] : node.pattern_properties) {
    if (pattern.MatchesPart(name)) return schema;
  }
  return node.other_properties;
}

// A property's own default, or that of the definition to which it refers.
const SchemaNode* DefaultHolder(const SchemaNode& property) {
  if (property.default_value) return &property;
  const bool refers = property.all_of.size() == 1 && property.all_of[0]->default_value;
  return refers ? property.all_of[0] : nullptr;
}

class Checker {
 public:
  Checker(size_t size, bool exactly_one_of)
      : steps_(std::min(kFreeSteps + (kStepsPerByte * size), kMaxSteps)),
        exactly_one_of_(exactly_one_of) {}

  // Once it is, no answer counts.
  bool exhausted() const { return steps_ == 0; }
  const SchemaFault& fault() const { return fault_; }

  bool Check(const SchemaNode& node, const Json& value) {
    if (!Enter(value)) return false;
    const bool fits = CheckHere(node, value);
    --recursion_;
    return fits;
  }

  // Adds defaults to a value that fits. A dict with other keys than strings is left as it is: no
  // rule can reach into it.
  void Complete(const SchemaNode& node, Json& value, size_t depth) {
    if (value.array() == nullptr && value.object() == nullptr) return;
    if (depth > kMaxValueDepth + 1) steps_ = 0;
    if (!Enter(value)) return;
    for (const SchemaNodes* alternatives : {&node.any_of, &node.one_of}) {
      const auto chosen = std::ranges::find_if(
          *alternatives, [this, &value](const SchemaNode* next) { return Check(*next, value); });
      if (chosen != alternatives->end()) Complete(**chosen, value, depth);
    }
    for (const SchemaNode* part : node.all_of) Complete(*part, value, depth);
    if (FieldsOf(value) != nullptr) {
      CompleteFields(node, value, depth);
    } else if (ItemsOf(value) != nullptr) {
      Json::Array& items = *(value.array() != nullptr ? value : *value.Find("value")).array();
      for (size_t i = 0; i < items.size() && Spend(1); ++i) {
        if (const SchemaNode* schema = ItemSchema(node, i)) Complete(*schema, items[i], depth + 1);
      }
    }
    --recursion_;
  }

 private:
  bool Spend(size_t steps) {
    steps_ -= std::min(steps, steps_);
    return steps_ > 0;
  }

  bool Enter(const Json& value) {
    if (recursion_ == kMaxRecursion) steps_ = 0;
    if (!Spend(Weight(value))) return false;
    ++recursion_;
    return true;
  }

  bool Fail(Kind kind, const SchemaNode& node, const Json& value) {
    fault_ = {kind, &node, &value};
    return false;
  }

  bool FailedAt(std::variant<std::string_view, size_t> step) {
    fault_.path.push_back(step);
    return false;
  }

  // As JSON Schema compares: 1 is 1.0, and the order of members does not count.
  bool Same(const Json& choice, const Json& value) {
    if (!Spend(Weight(value))) return false;
    if (const std::optional<Number> number = Number::Of(choice)) {
      return Spend(kStepsPerNumber) && number == Number::Of(value);
    }
    if (const Json::Array* items = ItemsOf(choice)) {
      const auto same = [this](const Json& left, const Json& right) { return Same(left, right); };
      return ItemsOf(value) != nullptr && std::ranges::equal(*items, *ItemsOf(value), same);
    }
    if (choice.object() == nullptr || value.object() == nullptr) return choice == value;
    return choice.object()->size() == value.object()->size() &&
           std::ranges::all_of(*choice.object(), [this, &value](const auto& member) {
             const Json* other = value.Find(member.first);
             return other != nullptr && Same(member.second, *other);
           });
  }

  bool HasTypeAndChoice(const SchemaNode& node, const Json& value) {
    const auto has = [&value](const std::string& type) { return IsOfType(type, value); };
    if (node.never || (!node.types.empty() && std::ranges::none_of(node.types, has))) return false;
    if (!node.choices) return true;
    if (const std::string* text = value.string()) return node.string_choices.contains(*text);
    if (value.integer() != nullptr && node.integer_choices.contains(*value.integer())) return true;
    return std::ranges::any_of(*node.choices,
                               [this, &value](const Json& choice) { return Same(choice, value); });
  }

  bool CheckHere(const SchemaNode& node, const Json& value) {
    // As in `limit: int = None`, where the default is not of the declared type.
    if (value.is_null() && node.default_value && node.default_value->is_null()) return true;
    if (!HasTypeAndChoice(node, value)) return Fail(Kind::kType, node, value);
    for (const SchemaNode* part : node.all_of) {
      if (!Check(*part, value)) return false;
    }
    if (!CheckAlternatives(node, node.any_of, value, false)) return false;
    if (!CheckAlternatives(node, node.one_of, value, exactly_one_of_)) return false;

    if (IsOfType("string", value)) return CheckText(node, value);
    if (IsOfType("number", value)) return CheckBounds(node, value);
    if (ItemsOf(value) != nullptr) return CheckItems(node, value);
    if (FieldsOf(value) != nullptr) return CheckFields(node, value);
    return TagOf(value) != "dict" || CheckPairs(node, value);
  }

  // How much the last fault says about an alternative. Another type, or another value in a field
  // that tells the alternatives apart, only says that it was not the one meant.
  int Relevance() const {
    if (fault_.kind != Kind::kType) return 2;
    if (fault_.path.empty()) return 0;
    return fault_.path.size() == 1 && fault_.node->choices ? 1 : 2;
  }

  bool CheckAlternatives(const SchemaNode& node, const SchemaNodes& alternatives, const Json& value,
                         bool just_one) {
    if (alternatives.empty()) return true;
    SchemaFault best{Kind::kType, &node, &value};
    int best_relevance = 0;
    bool matched = false;
    for (const SchemaNode* alternative : alternatives) {
      if (Check(*alternative, value)) {
        if (!just_one) return true;
        if (matched) return Fail(Kind::kSeveralMatch, node, value);
        matched = true;
      } else if (exhausted()) {
        return false;
      } else if (Relevance() > best_relevance) {
        best_relevance = Relevance();
        best = fault_;
      }
    }
    fault_ = std::move(best);
    return matched;
  }

  // A string with lone surrogates passes only where nothing is asked of it.
  bool CheckText(const SchemaNode& node, const Json& value) {
    const std::string* text = value.string();
    if ((node.length.least > 0 || node.length.most != SIZE_MAX) &&
        (text == nullptr || !Within(node.length, CountCharacters(*text)))) {
      return Fail(Kind::kLength, node, value);
    }
    return !node.pattern || (text != nullptr && node.pattern->MatchesPart(*text)) ||
           Fail(Kind::kPattern, node, value);
  }

  bool CheckBounds(const SchemaNode& node, const Json& value) {
    if (!Spend(kStepsPerNumber * node.bounds.size())) return false;
    const auto holds = [&value](const auto& bound) { return bound->Test(value) == Match::kYes; };
    return std::ranges::all_of(node.bounds, holds) || Fail(Kind::kBound, node, value);
  }

  bool CheckItems(const SchemaNode& node, const Json& value) {
    const Json::Array& items = *ItemsOf(value);
    if (!Within(node.item_count, items.size())) return Fail(Kind::kItemCount, node, value);
    for (size_t i = 0; i < items.size(); ++i) {
      const SchemaNode* schema = ItemSchema(node, i);
      if (schema == nullptr) break;
      if (!Check(*schema, items[i])) return FailedAt(i);
    }
    return true;
  }

  bool CheckFields(const SchemaNode& node, const Json& value) {
    for (const auto& [name, field] : *value.object()) {
      if (!Spend(node.pattern_properties.size() * name.size() / 16)) return false;
      const SchemaNode* schema = PropertySchema(node, name);
      if (schema == nullptr) continue;
      if (schema->never ? !Fail(Kind::kUnknown, node, value) : !Check(*schema, field)) {
        return FailedAt(name);
      }
    }
    for (const std::string& name : node.required) {
      if (!Spend(value.object()->size() / 16)) return false;
      if (value.Find(name) == nullptr) return Fail(Kind::kMissing, node, value) || FailedAt(name);
    }
    return true;
  }

  // A dict with other keys than strings can stand for a mapping, but not for a model.
  bool CheckPairs(const SchemaNode& node, const Json& value) {
    if (!node.properties.empty() || !node.pattern_properties.empty() || !node.required.empty()) {
      return Fail(Kind::kType, node, value);
    }
    if (node.other_properties == nullptr) return true;
    const Json::Array& pairs = *value["value"].array();
    for (size_t i = 0; i < pairs.size(); ++i) {
      if (!Check(*node.other_properties, pairs[i].array()->back())) return FailedAt(i);
    }
    return true;
  }

  void CompleteFields(const SchemaNode& node, Json& value, size_t depth) {
    Json::Object& fields = *value.object();
    for (const auto& [name, schema] : node.properties) {
      const SchemaNode* holder = DefaultHolder(*schema);
      if (!Spend(1 + (fields.size() / 16))) return;
      if (holder == nullptr || name == "$type" || value.Find(name) != nullptr) continue;
      if (!Spend(4 + ((name.size() + holder->default_size) / 4))) return;
      fields.emplace_back(name, *holder->default_value);
    }
    for (auto& [name, field] : fields) {
      if (const SchemaNode* schema = PropertySchema(node, name))
        Complete(*schema, field, depth + 1);
    }
  }

  size_t steps_;
  const bool exactly_one_of_;
  size_t recursion_ = 0;
  SchemaFault fault_;
};

}  // namespace

Status Schema::CheckAndComplete(Json& arguments, size_t size) const {
  Checker checker(size, checks_every_keyword_);
  const bool fits = checker.Check(root(), arguments);
  if (fits) checker.Complete(root(), arguments, 0);
  if (checker.exhausted()) {
    return Failure{ErrorCode::kInvalid,
                   "the arguments are too complex to check; pass less at once, or nest it less"};
  }
  if (!fits) return Failure{ErrorCode::kInvalid, checker.fault().Describe()};
  return {};
}

}  // namespace stockade
