#include "client/value_codec.h"

#include <charconv>
#include <cmath>
#include <limits>

#include "base/base64.h"
#include "base/text.h"

namespace stockade::v1::detail {
namespace {

Json Tagged(const char* type, std::string text) {
  return Json::Object{{"$type", type}, {"value", std::move(text)}};
}

std::string CheckedText(std::string text) {
  if (!IsUtf8(text)) throw StockadeError("text must be UTF-8; pass other data as Value::Bytes");
  return text;
}

struct Encoder {
  Json operator()(std::nullptr_t) const { return nullptr; }
  Json operator()(bool truth) const { return truth; }
  Json operator()(const std::string& text) const { return CheckedText(text); }

  Json operator()(int64_t number) const {
    if (-Json::kMaxPlainInteger <= number && number <= Json::kMaxPlainInteger) return number;
    return Tagged("int", std::to_string(number));
  }

  Json operator()(double number) const {
    if (std::isfinite(number)) return number;
    if (std::isnan(number)) return Tagged("float", "nan");
    return Tagged("float", number > 0 ? "inf" : "-inf");
  }

  Json operator()(const Value::Bytes& bytes) const {
    return Tagged("bytes",
                  EncodeBase64({reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
  }

  Json operator()(const Value::Array& items) const {
    Json::Array encoded;
    encoded.reserve(items.size());
    for (const Value& item : items) encoded.push_back(Encode(item));
    return encoded;
  }

  Json operator()(const Value::Object& members) const {
    Json::Object encoded;
    encoded.reserve(members.size());
    for (const auto& [name, item] : members) encoded.emplace_back(CheckedText(name), Encode(item));
    return encoded;
  }
};

// Nothing, if the tagged form is the only exact one.
std::optional<Value> Untag(std::string_view type, std::string_view text) {
  if (type == "int") {
    int64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error == std::errc() && end == text.end()) return number;
  } else if (type == "float") {
    if (text == "nan") return std::numeric_limits<double>::quiet_NaN();
    if (text == "inf") return std::numeric_limits<double>::infinity();
    if (text == "-inf") return -std::numeric_limits<double>::infinity();
  } else if (type == "bytes") {
    if (const std::optional<std::string> bytes = DecodeBase64(text)) {
      const auto* first = reinterpret_cast<const std::byte*>(bytes->data());
      return Value::Bytes(first, first + bytes->size());
    }
  }
  return std::nullopt;
}

Value DecodeObject(const Json& json) {
  if (const std::string* type = json["$type"].string()) {
    if (auto native = Untag(*type, json["value"].StringOr("?"))) return *std::move(native);
  }
  Value::Object members;
  members.reserve(json.object()->size());
  for (const auto& [name, item] : *json.object()) members.emplace_back(name, Decode(item));
  return members;
}

}  // namespace

Json Encode(const Value& value) { return std::visit(Encoder{}, value.variant()); }

Value Decode(const Json& json) {
  if (json.boolean() != nullptr) return *json.boolean();
  if (json.integer() != nullptr) return *json.integer();
  if (json.real() != nullptr) return *json.real();
  if (json.string() != nullptr) return *json.string();
  if (json.object() != nullptr) return DecodeObject(json);
  if (json.array() == nullptr) return nullptr;
  Value::Array items;
  items.reserve(json.array()->size());
  for (const Json& item : *json.array()) items.push_back(Decode(item));
  return items;
}

Json ParseJson(std::string_view text) {
  Result<Json> json = Json::Parse(text);
  if (!json.ok()) throw StockadeError(json.failure().message);
  return *std::move(json);
}

}  // namespace stockade::v1::detail
