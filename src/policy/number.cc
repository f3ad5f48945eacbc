#include "policy/number.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "policy/value.h"

namespace stockade {
namespace {

constexpr size_t kMaxExponentDigits = 18;

bool TakeSign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

std::string_view TakeDigits(std::string_view& text) {
  const auto end =
      std::ranges::find_if(text, [](char letter) { return letter < '0' || letter > '9'; });
  const std::string_view digits(text.begin(), end);
  text.remove_prefix(digits.size());
  return digits;
}

// Converting thousands of digits takes quadratic time, and needs no doing: hexadecimal is only for
// integers beyond every moderate number, so any such number can stand in for it.
std::optional<Number> ParseInteger(std::string_view text) {
  const bool negative = text.starts_with('-');
  const std::string_view digits = text.substr(negative ? 1 : 0);
  if (!digits.starts_with("0x")) {
    if (digits.find_first_not_of("0123456789") != std::string_view::npos) return std::nullopt;
    return Number::Parse(text);
  }
  if (digits.size() < Number::kMaxDigits + 2 || digits[2] == '0' ||
      digits.find_first_not_of("0123456789abcdefABCDEF", 2) != std::string_view::npos) {
    return std::nullopt;
  }
  return Number::Parse(Concat(negative ? "-" : "", "1e", digits.size()));
}

}  // namespace

Number::Number(bool negative, std::string_view digits, int64_t exponent) {
  const size_t first = digits.find_first_not_of('0');
  if (first == std::string_view::npos) return;
  const size_t end = digits.find_last_not_of('0') + 1;
  negative_ = negative;
  digits_ = digits.substr(first, end - first);
  exponent_ = exponent + static_cast<int64_t>(digits.size() - end);
}

std::optional<Number> Number::Parse(std::string_view text) {
  const bool negative = TakeSign(text);
  const std::string_view whole = TakeDigits(text);
  std::string_view fraction;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    fraction = TakeDigits(text);
  }
  int64_t exponent = 0;
  if (text.starts_with('e') || text.starts_with('E')) {
    text.remove_prefix(1);
    const bool down = TakeSign(text);
    const std::string_view digits = TakeDigits(text);
    if (digits.empty() || digits.size() > kMaxExponentDigits) return std::nullopt;
    std::from_chars(digits.begin(), digits.end(), exponent);
    if (down) exponent = -exponent;
  }
  if (!text.empty() || (whole.empty() && fraction.empty())) return std::nullopt;
  return Number(negative, Concat(whole, fraction),
                exponent - static_cast<int64_t>(fraction.size()));
}

std::optional<Number> Number::Of(const Json& value) {
  if (value.integer() != nullptr || value.real() != nullptr) return Parse(value.Dump());
  const std::string_view tag = TagOf(value);
  if (tag == "int") return ParseInteger(value["value"].StringOr(""));
  if (tag == "decimal") return Parse(value["value"].StringOr(""));
  return std::nullopt;
}

bool Number::IsModerate() const { return exponent_ >= -kMaxDigits && Magnitude() <= kMaxDigits; }

int Number::DigitAt(int64_t power) const {
  if (power < exponent_ || power >= Magnitude()) return 0;
  return digits_[static_cast<size_t>(Magnitude() - 1 - power)] - '0';
}

Number Number::Combine(const Number& other, int sign) const {
  const int64_t lowest = std::min(exponent_, other.exponent_);
  const int64_t highest = std::max(Magnitude(), other.Magnitude());
  std::string digits;
  int carry = 0;
  for (int64_t power = lowest; power <= highest; ++power) {
    const int sum = DigitAt(power) + (sign * other.DigitAt(power)) + carry;
    carry = sum < 0 ? -1 : sum / 10;
    digits += static_cast<char>('0' + sum - (10 * carry));
  }
  std::ranges::reverse(digits);
  return {false, digits, lowest};
}

std::string Number::ToString() const {
  std::string text = negative_ ? "-" : "";
  for (int64_t power = std::max<int64_t>(Magnitude() - 1, 0);
       power >= std::min<int64_t>(exponent_, 0); --power) {
    if (power == -1) text += '.';
    text += static_cast<char>('0' + DigitAt(power));
  }
  return text;
}

Json Number::ToJson() const {
  const std::string text = ToString();
  Result<Json> plain = Json::Parse(text);
  if (plain.ok() && Of(*plain) == *this && plain->IntegerOr(0) <= Json::kMaxPlainInteger &&
      plain->IntegerOr(0) >= -Json::kMaxPlainInteger) {
    return *std::move(plain);
  }
  return Json::Object{{"$type", IsInteger() ? "int" : "decimal"}, {"value", text}};
}

std::strong_ordering Number::operator<=>(const Number& other) const {
  if (negative_ != other.negative_) return other.negative_ <=> negative_;
  if (digits_.empty() || other.digits_.empty()) return digits_.size() <=> other.digits_.size();
  const Number& left = negative_ ? other : *this;
  const Number& right = negative_ ? *this : other;
  if (left.Magnitude() != right.Magnitude()) return left.Magnitude() <=> right.Magnitude();
  return left.digits_ <=> right.digits_;
}

}  // namespace stockade
