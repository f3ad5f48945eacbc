#include "base/text.h"
#include "client/value_codec.h"
#include "stockade/stockade.h"

namespace stockade::v1 {
namespace {

template <typename T>
const T& As(const Value& value, std::string_view wanted) {
  if (const T* held = std::get_if<T>(&value.variant())) return *held;
  throw StockadeError(Concat("expected ", wanted, ", not ", Abbreviate(value.to_json(), 80)));
}

}  // namespace

Value::Value() = default;
Value::Value(std::nullptr_t) {}
Value::Value(double number) : variant_(number) {}
Value::Value(const char* text) : variant_(std::string(text)) {}
Value::Value(std::string_view text) : variant_(std::string(text)) {}
Value::Value(std::string text) : variant_(std::move(text)) {}
Value::Value(Bytes bytes) : variant_(std::move(bytes)) {}
Value::Value(Array items) : variant_(std::move(items)) {}
Value::Value(Object members) : variant_(std::move(members)) {}

Value Value::parse(std::string_view json) { return detail::Decode(detail::ParseJson(json)); }
std::string Value::to_json() const { return detail::Encode(*this).Dump(); }

bool Value::as_bool() const { return As<bool>(*this, "a boolean"); }
int64_t Value::as_int() const { return As<int64_t>(*this, "an integer"); }
const std::string& Value::as_string() const { return As<std::string>(*this, "a string"); }
const Value::Bytes& Value::as_bytes() const { return As<Bytes>(*this, "bytes"); }
const Value::Array& Value::as_array() const { return As<Array>(*this, "an array"); }
const Value::Object& Value::as_object() const { return As<Object>(*this, "an object"); }

double Value::as_double() const {
  if (const auto* integer = std::get_if<int64_t>(&variant_)) return static_cast<double>(*integer);
  return As<double>(*this, "a number");
}

const Value& Value::operator[](std::string_view name) const {
  static const Value kNull;
  for (const auto& [key, member] : as_object()) {
    if (key == name) return member;
  }
  return kNull;
}

bool Value::operator==(const Value& other) const { return variant_ == other.variant_; }

}  // namespace stockade::v1
