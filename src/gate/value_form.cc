#include "gate/value_form.h"

#include <algorithm>

#include "base/base64.h"
#include "base/text.h"
#include "policy/number.h"
#include "policy/value.h"

namespace stockade {
namespace {

constexpr size_t kMaxIntegerDigits = 4000;

Failure Malformed(std::string_view tag) {
  return {ErrorCode::kInvalid, Concat("it holds a malformed value of $type ", Quoted(tag))};
}

bool IsSpecialDecimal(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  if (text == "Infinity") return true;
  if (text.starts_with('s')) text.remove_prefix(1);
  return text.starts_with("NaN") && text.find_first_not_of("0123456789", 3) == std::string::npos;
}

// No rule looks inside a date or a time, so the tool's side may judge the details.
bool IsTimeText(std::string_view text) {
  return !text.empty() && text.size() <= 64 &&
         text.find_first_not_of("0123456789-+:.TZ") == std::string_view::npos;
}

bool IsWellFormedScalar(std::string_view tag, const Json& tagged) {
  const Json& inner = tagged["value"];
  if (tag == "timedelta") {
    const auto is_integer = [](const Json& part) { return part.integer() != nullptr; };
    return inner.array() != nullptr && inner.array()->size() == 3 &&
           std::ranges::all_of(*inner.array(), is_integer);
  }
  if (inner.string() == nullptr) return false;
  const std::string& text = *inner.string();
  if (tag == "int") {
    return (text.size() <= kMaxIntegerDigits + 1 || text.find('x') != std::string::npos) &&
           Number::Of(tagged).has_value();
  }
  if (tag == "float") return text == "nan" || text == "inf" || text == "-inf";
  if (tag == "decimal") return IsSpecialDecimal(text) || Number::Parse(text).has_value();
  if (tag == "bytes" || tag == "str") return DecodeBase64(text).has_value();
  return (tag == "date" || tag == "time" || tag == "datetime") && IsTimeText(text);
}

bool HasOnlyItsOwnKeys(std::string_view tag, const Json& tagged) {
  const auto belongs = [tag](const std::pair<std::string, Json>& member) {
    const auto& [key, value] = member;
    if (tag == "datetime" && key == "zone") return value.string() != nullptr;
    if (tag == "datetime" && key == "fold") return value.integer() != nullptr;
    return key == "$type" || key == "value";
  };
  return tagged.Find("value") != nullptr && std::ranges::all_of(*tagged.object(), belongs);
}

Status Check(Json& value, size_t depth);

Status CheckItems(Json::Array& items, size_t depth) {
  for (Json& item : items) STOCKADE_CHECK(Check(item, depth + 1));
  return {};
}

Status CheckDict(Json& tagged, Json::Array& pairs, size_t depth) {
  Names keys;
  for (Json& pair : pairs) {
    if (pair.array() == nullptr || pair.array()->size() != 2) return Malformed("dict");
    STOCKADE_CHECK(CheckItems(*pair.array(), depth));
    if (const std::string* key = pair.array()->front().string()) keys.emplace_back(*key);
  }
  std::ranges::sort(keys);
  if (const auto twice = std::ranges::adjacent_find(keys); twice != keys.end()) {
    return Failure{ErrorCode::kInvalid, Concat("the key ", Quoted(*twice), " appears twice")};
  }
  if (keys.size() < pairs.size() || std::ranges::binary_search(keys, "$type")) return {};
  Json::Object members;
  for (Json& pair : pairs) {
    members.emplace_back(*pair.array()->front().string(), std::move(pair.array()->back()));
  }
  tagged = Json(std::move(members));
  return {};
}

Status Check(Json& value, size_t depth) {
  if (value.array() == nullptr && value.object() == nullptr) return {};
  const std::string_view tag = TagOf(value);
  const bool tagged = value.Find("$type") != nullptr;
  if (tag == "opaque") {
    return Failure{ErrorCode::kInvalid, "it holds a value that cannot leave the sandbox"};
  }
  if (tagged && !HasOnlyItsOwnKeys(tag, value)) return Malformed(tag);
  if (tagged && tag != "dict" && ItemsOf(value) == nullptr) {
    return IsWellFormedScalar(tag, value) ? Status() : Malformed(tag);
  }
  if (depth == kMaxValueDepth) {
    return Failure{ErrorCode::kInvalid, Concat("it is nested deeper than ", depth, " levels")};
  }
  if (Json::Array* items = (tagged ? *value.Find("value") : value).array()) {
    return tag == "dict" ? CheckDict(value, *items, depth) : CheckItems(*items, depth);
  }
  if (tagged) return Malformed(tag);
  for (auto& member : *value.object()) STOCKADE_CHECK(Check(member.second, depth + 1));
  return {};
}

}  // namespace

Status CheckValueForm(Json& value) { return Check(value, 0); }

}  // namespace stockade
