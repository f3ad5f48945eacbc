#ifndef STOCKADE_POLICY_NUMBER_H_
#define STOCKADE_POLICY_NUMBER_H_

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"

namespace stockade {

// An exact, finite decimal number, so that no bound or total is missed through rounding.
class Number {
 public:
  static constexpr int64_t kMaxDigits = 1000;

  Number() = default;  // Zero.

  // A sign, digits with a point, and an exponent; each but the digits is optional.
  static std::optional<Number> Parse(std::string_view text);
  // The number in a value of docs/values.md. A float counts as the shortest decimal that names it,
  // so 0.1 is a tenth. There is none for NaN, infinities, booleans and strings.
  static std::optional<Number> Of(const Json& value);

  bool negative() const { return negative_; }
  bool IsInteger() const { return exponent_ >= 0; }
  // Whether it has at most kMaxDigits digits on each side of the point. A policy's numbers do, and
  // only such numbers may be given to the members below, which spell every digit out.
  bool IsModerate() const;

  // Only for numbers that are not negative, with a result that is not negative.
  Number operator+(const Number& other) const { return Combine(other, 1); }
  Number operator-(const Number& other) const { return Combine(other, -1); }

  std::string ToString() const;
  // A plain integer or float where that is exact, and otherwise a tagged one.
  Json ToJson() const;

  bool operator==(const Number&) const = default;
  std::strong_ordering operator<=>(const Number& other) const;

 private:
  Number(bool negative, std::string_view digits, int64_t exponent);

  // How many digits stand before the point.
  int64_t Magnitude() const { return static_cast<int64_t>(digits_.size()) + exponent_; }
  int DigitAt(int64_t power) const;
  Number Combine(const Number& other, int sign) const;

  // The value is digits_ × 10^exponent_. The digits neither start nor end with a zero.
  bool negative_ = false;
  std::string digits_;
  int64_t exponent_ = 0;
};

}  // namespace stockade

#endif  // STOCKADE_POLICY_NUMBER_H_
