// A JSON tree that keeps the order of members. It exists so that the parser's heavy header is
// compiled once, and so that every parse has the same limits.
#ifndef STOCKADE_BASE_JSON_H_
#define STOCKADE_BASE_JSON_H_

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/result.h"

namespace stockade {

class Json {
 public:
  using Array = std::vector<Json>;
  using Object = std::vector<std::pair<std::string, Json>>;
  // Text that is known to be JSON, written out as it is.
  struct Raw {
    std::string text;
    bool operator==(const Raw&) const = default;
  };

  static constexpr size_t kMaxDepth = 400;
  static constexpr size_t kMaxNodes = 4'000'000;
  // Beyond it, JavaScript would round.
  static constexpr int64_t kMaxPlainInteger = (int64_t{1} << 53U) - 1;

  // Refuses (kInvalid) duplicate keys, bad UTF-8, integers beyond 64 bits, and text that passes
  // kMaxDepth or kMaxNodes.
  static Result<Json> Parse(std::string_view text);
  // Checks syntax and depth alone, without building a tree.
  static Result<Raw> Check(std::string text);

  Json();
  Json(std::nullptr_t);
  Json(double number);
  Json(const char* text);
  Json(std::string_view text);
  Json(std::string text);
  Json(Array items);
  Json(Object members);
  Json(Raw raw);
  template <std::integral Integer>
  Json(Integer number) {
    if constexpr (std::same_as<Integer, bool>) {
      value_ = number;
    } else {
      value_ = static_cast<int64_t>(number);
    }
  }
  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  // Each is null if the value has another type.
  const bool* boolean() const { return std::get_if<bool>(&value_); }
  const int64_t* integer() const { return std::get_if<int64_t>(&value_); }
  const double* real() const { return std::get_if<double>(&value_); }
  const std::string* string() const { return std::get_if<std::string>(&value_); }
  const Array* array() const { return std::get_if<Array>(&value_); }
  const Object* object() const { return std::get_if<Object>(&value_); }
  Array* array() { return std::get_if<Array>(&value_); }
  Object* object() { return std::get_if<Object>(&value_); }
  bool is_null() const { return value_.index() == 0; }

  bool IsTrue() const { return boolean() != nullptr && *boolean(); }
  int64_t IntegerOr(int64_t otherwise) const { return integer() ? *integer() : otherwise; }
  std::string_view StringOr(std::string_view otherwise) const {
    return string() ? *string() : otherwise;
  }

  // A member, by linear search. Without one, Find gives a null pointer and [] a null value.
  const Json* Find(std::string_view key) const;
  Json* Find(std::string_view key);
  const Json& operator[](std::string_view key) const;
  // Adds or replaces a member. A value that is no object becomes an empty one first.
  void Set(std::string_view key, Json value);

  // One line of valid JSON: bytes that are not UTF-8 become U+FFFD, and NaN and infinities null.
  std::string Dump() const;
  void DumpTo(std::string& out) const;

  // Exact: 1 differs from 1.0, and the order of members counts.
  bool operator==(const Json& other) const;

 private:
  std::variant<std::nullptr_t, bool, int64_t, double, std::string, Array, Object, Raw> value_;
};

}  // namespace stockade

#endif  // STOCKADE_BASE_JSON_H_
