// The constraints on single values.
#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"
#include "policy/constraint.h"
#include "policy/constraint_examples.h"
#include "policy/pattern.h"
#include "policy/spelling.h"
#include "policy/value.h"

namespace stockade::constraint {
namespace {

constexpr size_t kMaxDescribedValues = 50;
constexpr size_t kMaxExamples = 8;  // Of a list's strings, and of its numbers.

Match Sure(bool matches) { return matches ? Match::kYes : Match::kNo; }
Match Nearly(bool matches) { return matches ? Match::kUnsure : Match::kNo; }

// What a forgiving tool could take `text` for.
std::string Loosely(std::string_view text) { return FoldCase(TrimAnySpace(text)); }

Edges Sort(const Constraint& constraint, const std::vector<std::string>& candidates) {
  Edges edges;
  for (const std::string& text : candidates) {
    const Match match = IsUtf8(text) ? constraint.Test(text) : Match::kUnsure;
    if (match == Match::kYes) edges.inside.emplace_back(text);
    if (match == Match::kNo) edges.outside.emplace_back(text);
  }
  return edges;
}

class Comparison final : public Constraint {
 public:
  Comparison(std::string_view relation, Number bound)
      : relation_(relation), bound_(std::move(bound)) {}

  Match Test(const Json& value) const override {
    const std::optional<Number> number = Number::Of(value);
    if (!number) return Match::kUnsure;
    if (*number == bound_) return Sure(relation_.ends_with('='));
    return Sure((*number < bound_) == relation_.starts_with('<'));
  }

  std::string Describe() const override { return Concat(relation_, ' ', bound_.ToString()); }

  Edges FindEdges(const Json& /*seed*/) const override {
    const bool upper = relation_.starts_with('<');
    if (relation_.ends_with('=')) return {{bound_.ToJson()}, {Nudge(bound_, upper).ToJson()}};
    return {{Nudge(bound_, !upper).ToJson()}, {bound_.ToJson()}};
  }

 private:
  std::string relation_;
  Number bound_;
};

class Membership final : public Constraint {
 public:
  Membership(const Literals& values, bool negated)
      : negated_(negated),
        strings_(values.strings.begin(), values.strings.end()),
        numbers_(values.numbers.begin(), values.numbers.end()),
        booleans_(values.booleans),
        null_(values.null) {
    std::vector<std::string> shown;
    for (const std::string& text : values.strings) {
      loose_.insert(Loosely(text));
      shown.push_back(Quoted(text));
    }
    for (const Number& number : values.numbers) shown.push_back(number.ToString());
    for (const bool truth : values.booleans) shown.emplace_back(truth ? "true" : "false");
    if (null_) shown.emplace_back("null");
    if (const size_t count = shown.size(); count > kMaxDescribedValues) {
      shown.resize(kMaxDescribedValues);
      shown.push_back(Concat("and ", count - kMaxDescribedValues, " more"));
    }
    description_ = shown.size() == 1 ? Concat(negated ? "other than " : "", shown[0])
                                     : Concat(negated ? "none" : "one", " of [", Join(shown), ']');
  }

  Match Test(const Json& value) const override {
    const Match found = Find(value);
    return !negated_ || found == Match::kUnsure ? found : Sure(found == Match::kNo);
  }

  std::string Describe() const override { return description_; }

  Edges FindEdges(const Json& /*seed*/) const override {
    Edges edges;
    const auto add = [&](const Json& listed, const Json& near) {
      edges.inside.push_back(listed);
      if (Find(near) == Match::kNo) edges.outside.push_back(near);
    };
    for (const auto& text : strings_ | std::views::take(kMaxExamples)) add(text, text + 'x');
    for (const Number& number : numbers_ | std::views::take(kMaxExamples)) {
      add(number.ToJson(), Nudge(number, true).ToJson());
    }
    for (const bool truth : booleans_) add(truth, !truth);
    if (null_) add(nullptr, "x");
    if (negated_) std::swap(edges.inside, edges.outside);
    return edges;
  }

 private:
  // A value is surely absent only if the list has others of its type, or nothing but null.
  Match Find(const Json& value) const {
    if (value.is_null() || IsUnclear(value)) {
      return null_ && value.is_null() ? Match::kYes : Match::kUnsure;
    }
    if (strings_.empty() && numbers_.empty() && booleans_.empty()) return Match::kNo;
    if (const std::string* text = value.string(); text != nullptr && !strings_.empty()) {
      if (strings_.contains(*text)) return Match::kYes;
      const std::optional<Number> spelled = Number::Parse(Trim(*text));
      return Nearly(loose_.contains(Loosely(*text)) || (spelled && numbers_.contains(*spelled)));
    }
    if (value.boolean() != nullptr && !booleans_.empty()) {
      return Sure(std::ranges::count(booleans_, value.IsTrue()) > 0);
    }
    const std::optional<Number> number = Number::Of(value);
    return number && !numbers_.empty() ? Sure(numbers_.contains(*number)) : Match::kUnsure;
  }

  bool negated_;
  std::set<std::string> strings_;
  std::set<std::string> loose_;
  std::set<Number> numbers_;
  std::vector<bool> booleans_;
  bool null_;
  std::string description_;
};

class Substring final : public Constraint {
 public:
  Substring(Place place, std::vector<std::string> texts) : place_(place), texts_(std::move(texts)) {
    for (const std::string& text : texts_) {
      if (!TrimAnySpace(text).empty()) loose_.push_back(Loosely(text));
    }
  }

  Match Test(const Json& value) const override {
    const std::string* text = value.string();
    if (text == nullptr) return Match::kUnsure;
    return HasAny(*text, texts_) ? Match::kYes : Nearly(HasAny(Loosely(*text), loose_));
  }

  std::string Describe() const override {
    std::vector<std::string> quoted(texts_.size());
    std::ranges::transform(texts_, quoted.begin(), Quoted);
    const char* verb = place_ == Place::kStart ? "starts with " : "ends with ";
    return Concat("text that ", place_ == Place::kAnywhere ? "contains " : verb,
                  Join(quoted, " or "));
  }

  Edges FindEdges(const Json& seed) const override {
    const std::string rest(seed.StringOr(""));
    std::vector<std::string> candidates;
    for (const std::string& part : texts_ | std::views::take(kMaxExamples)) {
      const std::string joined = place_ == Place::kStart ? part + rest : rest + part;
      for (const std::string& text : {HasAny(rest, {part}) ? rest : joined, part}) {
        const size_t at = place_ == Place::kEnd ? text.rfind(part) : text.find(part);
        candidates.push_back(text);
        candidates.push_back(Misspell(text, at));
      }
    }
    return Sort(*this, candidates);
  }

 private:
  bool HasAny(std::string_view whole, const std::vector<std::string>& parts) const {
    return std::ranges::any_of(parts, [this, whole](const std::string& part) {
      if (place_ == Place::kAnywhere) return whole.find(part) != std::string_view::npos;
      return place_ == Place::kStart ? whole.starts_with(part) : whole.ends_with(part);
    });
  }

  Place place_;
  std::vector<std::string> texts_;
  std::vector<std::string> loose_;
};

class Expression final : public Constraint {
 public:
  Expression(std::string_view text, Pattern exact, Pattern loose)
      : text_(text), exact_(std::move(exact)), loose_(std::move(loose)) {}

  Match Test(const Json& value) const override {
    const std::string* text = value.string();
    if (text == nullptr) return Match::kUnsure;
    if (exact_.MatchesWhole(*text)) return Match::kYes;
    return Nearly(loose_.MatchesWhole(*text) || loose_.MatchesWhole(Trim(*text)));
  }

  std::string Describe() const override {
    return Concat("text that wholly matches the regular expression ", Quoted(text_));
  }

  Edges FindEdges(const Json& seed) const override {
    std::vector<std::string> guesses = GuessMatches(text_);
    if (seed.string() != nullptr) guesses.insert(guesses.begin(), *seed.string());
    const Edges guessed = Sort(*this, guesses);
    if (guessed.inside.empty()) return {};
    const std::string& text = *guessed.inside.front().string();
    return Sort(*this, {text, text + '!', '!' + text, Misspell(text, 0), ""});
  }

 private:
  std::string text_;
  Pattern exact_;
  Pattern loose_;
};

// `path` with "." and ".." resolved and a slash after each name. There is none for a path that
// tools read in different ways, or that climbs above its start.
std::optional<std::string> Normalise(std::string_view path) {
  if (path.empty() || path.starts_with('~') || path != Trim(path) ||
      path.find_first_of(std::string_view("\\\0", 2)) != std::string_view::npos) {
    return std::nullopt;
  }
  const bool absolute = path.starts_with('/');
  std::string normal = "/";
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(name.size() + 1, path.size()));
    if (name == "..") {
      if (normal.size() == 1) return std::nullopt;
      normal.resize(normal.rfind('/', normal.size() - 2) + 1);
    } else if (!name.empty() && name != ".") {
      normal += name;
      normal += '/';
    }
  }
  return absolute ? normal : Concat('.', normal);
}

class Beneath final : public Constraint {
 public:
  Beneath(std::string_view written, std::string folder)
      : written_(written), folder_(std::move(folder)) {}

  Match Test(const Json& value) const override {
    const std::optional<std::string> path = Normalise(value.StringOr(""));
    // Only the tool knows where a relative path starts.
    if (!path || path->front() != folder_.front()) return Match::kUnsure;
    if (path->starts_with(folder_)) return Match::kYes;
    return Nearly(FoldCase(*path).starts_with(FoldCase(folder_)));
  }

  std::string Describe() const override { return Concat("a path under ", Quoted(written_)); }

  Edges FindEdges(const Json& seed) const override {
    const bool fits = Test(seed) == Match::kYes;
    const std::string path = fits ? *seed.string() : folder_ + 'x';
    const std::string rest = Normalise(path)->substr(folder_.size());
    const std::string name = rest.empty() ? "x" : rest.substr(0, rest.size() - 1);
    const std::string sibling = folder_.substr(0, folder_.size() - 1) + "x/";
    return Sort(*this, {path, sibling + name, Concat(folder_, "../", name)});
  }

 private:
  std::string written_;
  std::string folder_;
};

class Length final : public Constraint {
 public:
  explicit Length(int64_t most) : most_(static_cast<size_t>(most)) {}

  Match Test(const Json& value) const override {
    if (const std::string* text = value.string()) return Sure(CountCharacters(*text) <= most_);
    if (const Json::Array* items = ItemsOf(value)) return Sure(items->size() <= most_);
    if (const Json::Object* fields = FieldsOf(value)) return Sure(fields->size() <= most_);
    if (TagOf(value) != "bytes") return Match::kUnsure;
    const size_t letters = value["value"].StringOr("").find_last_not_of('=') + 1;
    return Sure(letters * 3 / 4 <= most_);
  }

  std::string Describe() const override { return Concat("of length at most ", most_); }

  // The first is short, as it may become the seed of others.
  Edges FindEdges(const Json& seed) const override {
    const Json start = Test(seed) == Match::kYes ? seed : Json("");
    Edges edges{.inside = {start}};
    if (std::optional<Json> longer = Lengthen(start, most_ + 1)) {
      edges.inside.push_back(*Lengthen(start, most_));
      edges.outside.push_back(*std::move(longer));
    }
    return edges;
  }

 private:
  size_t most_;
};

}  // namespace

ConstraintPtr Compare(std::string_view relation, Number bound) {
  return std::make_shared<Comparison>(relation, std::move(bound));
}

ConstraintPtr OneOf(const Literals& allowed) {
  return std::make_shared<Membership>(allowed, false);
}

ConstraintPtr NoneOf(const Literals& forbidden) {
  return std::make_shared<Membership>(forbidden, true);
}

ConstraintPtr HasText(Place place, std::vector<std::string> any_of) {
  return std::make_shared<Substring>(place, std::move(any_of));
}

Result<ConstraintPtr> Matches(std::string_view expression) {
  STOCKADE_TRY(Pattern exact, Pattern::Compile(expression));
  STOCKADE_TRY(Pattern loose, Pattern::Compile(expression, Pattern::Mode::kLoose));
  return std::make_shared<Expression>(expression, std::move(exact), std::move(loose));
}

Result<ConstraintPtr> Under(std::string_view folder) {
  std::optional<std::string> normal = Normalise(folder);
  if (!normal || folder.find('*') != std::string_view::npos) {
    return Failure{ErrorCode::kPolicy, "write a folder, without ~, \\, * or a leading .."};
  }
  return std::make_shared<Beneath>(folder, *std::move(normal));
}

ConstraintPtr MaxLength(int64_t length) { return std::make_shared<Length>(length); }

}  // namespace stockade::constraint
