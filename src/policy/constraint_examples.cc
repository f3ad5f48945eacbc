#include "policy/constraint_examples.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "policy/value.h"

namespace stockade::constraint {
namespace {

constexpr size_t kMaxExampleSize = size_t{1} << 20U;
constexpr int kMaxGuessSize = 100;

Number Negate(const Number& number) {
  const std::string text = number.ToString();
  return *Number::Parse(number.negative() ? text.substr(1) : '-' + text);
}

}  // namespace

Number Nudge(const Number& number, bool up) {
  if (number.negative()) return Negate(Nudge(Negate(number), !up));
  const std::string text = number.ToString();
  const size_t places = number.IsInteger() ? 0 : text.size() - text.find('.') - 1;
  const Number step = *Number::Parse(Concat("1e-", places + 2));
  if (up) return number + step;
  return number == Number() ? Negate(step) : number - step;
}

std::string Misspell(std::string text, size_t at) {
  const size_t size = at < text.size() ? Utf8CharacterSize(text.substr(at, 4)) : 0;
  return text.replace(at, size, text[at] == '_' ? "-" : "_");
}

// RE2 knows the least and the greatest text that could match. Where an expression repeats, those
// run on for ever, so each of their starts is a guess.
std::vector<std::string> GuessMatches(const std::string& expression) {
  std::vector<std::string> guesses = {"a", "0", "A"};
  std::string least;
  std::string greatest;
  if (RE2(expression, RE2::Quiet).PossibleMatchRange(&least, &greatest, kMaxGuessSize)) {
    std::ranges::replace(least, '\0', 'a');  // It stands for any character.
    for (const std::string& text : {least, greatest}) {
      for (size_t size = 1; size <= text.size(); ++size) guesses.push_back(text.substr(0, size));
    }
  }
  guesses.emplace_back();
  return guesses;
}

std::optional<Json> Lengthen(const Json& value, size_t length) {
  if (const std::string* text = value.string(); text != nullptr && length <= kMaxExampleSize) {
    // A pattern most often takes more of the last character.
    const size_t missing = length - std::min(length, CountCharacters(*text));
    const bool repeatable = !text->empty() && IsUtf8(text->substr(text->size() - 1));
    return Json(*text + std::string(missing, repeatable ? text->back() : 'a'));
  }
  if (value.array() == nullptr) return std::nullopt;
  Json::Array items = *value.array();
  const Json filler = items.empty() ? Json(0) : items.front();
  if (length > kMaxExampleSize / (filler.Dump().size() + 1)) return std::nullopt;
  items.resize(length, filler);
  return Json(std::move(items));
}

Json WithField(Json holder, std::span<const std::string> path, Json value) {
  if (path.empty()) return value;
  if (FieldsOf(holder) == nullptr) holder = Json::Object();
  holder.Set(path.front(), WithField(holder[path.front()], path.subspan(1), std::move(value)));
  return holder;
}

}  // namespace stockade::constraint
