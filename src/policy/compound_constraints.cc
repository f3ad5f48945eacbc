// The constraints that are made of others.
#include <algorithm>
#include <iterator>
#include <utility>

#include "base/text.h"
#include "policy/constraint.h"
#include "policy/constraint_examples.h"
#include "policy/value.h"

namespace stockade::constraint {
namespace {

// With kUnsure between kNo and kYes, "all" is the least answer and "any" the greatest.
template <typename Things, typename Test>
Match Quantify(Quantifier quantifier, const Things& things, Test test) {
  const Match decisive = quantifier == Quantifier::kAll ? Match::kNo : Match::kYes;
  Match answer = quantifier == Quantifier::kAll ? Match::kYes : Match::kNo;
  for (const auto& thing : things) {
    const Match match = test(thing);
    if (match == decisive) return match;
    if (match == Match::kUnsure) answer = match;
  }
  return answer;
}

class Combination final : public Constraint {
 public:
  Combination(Quantifier quantifier, std::vector<ConstraintPtr> parts)
      : quantifier_(quantifier), parts_(std::move(parts)) {}

  Match Test(const Json& value) const override {
    return Quantify(quantifier_, parts_,
                    [&value](const ConstraintPtr& part) { return part->Test(value); });
  }

  std::string Describe() const override {
    std::vector<std::string> words;
    words.reserve(parts_.size());
    for (const ConstraintPtr& part : parts_) words.push_back(part->Describe());
    if (quantifier_ == Quantifier::kAll) return Join(words, " and ");
    return Concat("either (", Join(words, ") or ("), ')');
  }

  void ListPaths(const ArgumentPath& from, std::vector<ArgumentPath>& paths) const override {
    for (const ConstraintPtr& part : parts_) part->ListPaths(from, paths);
  }

  // A part's value is at the edge of the whole only if the other parts leave the answer to it.
  Edges FindEdges(const Json& seed) const override {
    const bool all = quantifier_ == Quantifier::kAll;
    const std::optional<Json> start = all ? MeetAll(seed) : seed;
    if (!start) return {};
    Edges edges;
    if (all) edges.inside.push_back(*start);
    for (const ConstraintPtr& part : parts_) {
      const auto decides = [&](const Json& value) {
        return std::ranges::all_of(parts_, [&](const ConstraintPtr& other) {
          return other == part || other->Test(value) == (all ? Match::kYes : Match::kNo);
        });
      };
      const Edges own = part->FindEdges(*start);
      for (const Json& value : own.inside) {
        if (!all || decides(value)) edges.inside.push_back(value);
      }
      const size_t before = edges.outside.size();
      std::ranges::copy_if(own.outside, std::back_inserter(edges.outside), decides);
      edges.partial = edges.partial || own.partial || edges.outside.size() == before;
    }
    return edges;
  }

 private:
  // Changes `value` for one part after another, in ways that the earlier ones still accept.
  std::optional<Json> MeetAll(Json value) const {
    for (auto part = parts_.begin(); part != parts_.end(); ++part) {
      if ((*part)->Test(value) == Match::kYes) continue;
      const Json::Array choices = (*part)->FindEdges(value).inside;
      const auto choice = std::ranges::find_if(choices, [&](const Json& one) {
        return std::all_of(parts_.begin(), part, [&one](const ConstraintPtr& earlier) {
          return earlier->Test(one) == Match::kYes;
        });
      });
      if (choice == choices.end()) return std::nullopt;
      value = *choice;
    }
    return value;
  }

  Quantifier quantifier_;
  std::vector<ConstraintPtr> parts_;
};

class OnItems final : public Constraint {
 public:
  OnItems(Quantifier quantifier, ConstraintPtr item)
      : quantifier_(quantifier), item_(std::move(item)) {}

  Match Test(const Json& value) const override {
    const Json::Array* items = ItemsOf(value);
    if (items == nullptr) return Match::kUnsure;
    return Quantify(quantifier_, *items, [this](const Json& item) { return item_->Test(item); });
  }

  std::string Describe() const override {
    return Concat("a list in which ", quantifier_ == Quantifier::kAll ? "each" : "any",
                  " item is (", item_->Describe(), ')');
  }

  void ListPaths(const ArgumentPath& from, std::vector<ArgumentPath>& paths) const override {
    ArgumentPath inner = from;
    inner.emplace_back();
    paths.push_back(inner);
    item_->ListPaths(inner, paths);
  }

  // The item that decides comes last, after one that does not.
  Edges FindEdges(const Json& seed) const override {
    const Json::Array* items = seed.array();
    Edges edges = item_->FindEdges(items != nullptr && !items->empty() ? items->front() : Json());
    const bool all = quantifier_ == Quantifier::kAll;
    Json::Array& plain = all ? edges.inside : edges.outside;
    for (Json& item : all ? edges.outside : edges.inside) {
      item = plain.empty() ? Json::Array{item} : Json::Array{plain.front(), item};
    }
    for (Json& item : plain) item = Json::Array{item};
    return edges;
  }

 private:
  Quantifier quantifier_;
  ConstraintPtr item_;
};

class OnField final : public Constraint {
 public:
  OnField(std::vector<std::string> path, ConstraintPtr field)
      : path_(std::move(path)), field_(std::move(field)) {}

  Match Test(const Json& value) const override { return field_->Test(FieldAt(value, path_)); }

  std::string Describe() const override {
    return Concat("an object whose ", Join(path_, "."), " is ", field_->Describe());
  }

  void ListPaths(const ArgumentPath& from, std::vector<ArgumentPath>& paths) const override {
    ArgumentPath inner = from;
    inner.insert(inner.end(), path_.begin(), path_.end());
    paths.push_back(inner);
    field_->ListPaths(inner, paths);
  }

  Edges FindEdges(const Json& seed) const override {
    Edges edges = field_->FindEdges(FieldAt(seed, path_));
    for (Json::Array* side : {&edges.inside, &edges.outside}) {
      for (Json& value : *side) value = WithField(seed, path_, std::move(value));
    }
    return edges;
  }

 private:
  std::vector<std::string> path_;
  ConstraintPtr field_;
};

class IfPresent final : public Constraint {
 public:
  IfPresent(Match when_missing, ConstraintPtr present)
      : when_missing_(when_missing), present_(std::move(present)) {}

  Match Test(const Json& value) const override {
    return value.is_null() ? when_missing_ : present_->Test(value);
  }

  std::string Describe() const override {
    return Concat(when_missing_ == Match::kYes ? "left out, or " : "given, and ",
                  present_->Describe());
  }

  void ListPaths(const ArgumentPath& from, std::vector<ArgumentPath>& paths) const override {
    present_->ListPaths(from, paths);
  }

  Edges FindEdges(const Json& seed) const override {
    Edges edges = present_->FindEdges(seed);
    std::erase(edges.inside, Json());
    std::erase(edges.outside, Json());
    (when_missing_ == Match::kYes ? edges.inside : edges.outside).emplace_back();
    return edges;
  }

 private:
  Match when_missing_;
  ConstraintPtr present_;
};

}  // namespace

ConstraintPtr Combine(Quantifier quantifier, std::vector<ConstraintPtr> parts) {
  if (parts.size() == 1) return parts[0];
  return std::make_shared<Combination>(quantifier, std::move(parts));
}

ConstraintPtr Items(Quantifier quantifier, ConstraintPtr item) {
  return std::make_shared<OnItems>(quantifier, std::move(item));
}

ConstraintPtr Field(std::vector<std::string> path, ConstraintPtr field) {
  return std::make_shared<OnField>(std::move(path), std::move(field));
}

ConstraintPtr Optional(Match when_missing, ConstraintPtr present) {
  return std::make_shared<IfPresent>(when_missing, std::move(present));
}

}  // namespace stockade::constraint
