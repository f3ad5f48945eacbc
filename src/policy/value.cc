#include "policy/value.h"

#include <algorithm>
#include <cstdint>

#include "base/text.h"
#include "policy/spelling.h"

namespace stockade {
namespace {

const Json& Unclear() {
  static const Json kUnclear(Json::Raw{"null"});
  return kUnclear;
}

const Json& Field(const Json& holder, const std::string& name) {
  if (holder.is_null()) return holder[name];
  const Json::Object* fields = FieldsOf(holder);
  if (fields == nullptr) return Unclear();
  const std::string folded = FoldCase(name);
  for (const auto& [key, value] : *fields) {
    // No character has more than four bytes, so a longer key need not be folded.
    if (key != name && key.size() <= 4 * folded.size() && FoldCase(key) == folded) return Unclear();
  }
  return holder[name];
}

}  // namespace

std::string_view TagOf(const Json& value) { return value["$type"].StringOr(""); }

const Json::Array* ItemsOf(const Json& value) {
  const std::string_view tag = TagOf(value);
  return (tag == "tuple" || tag == "set" || tag == "frozenset" ? value["value"] : value).array();
}

const Json::Object* FieldsOf(const Json& value) {
  return value.Find("$type") == nullptr ? value.object() : nullptr;
}

size_t CountCharacters(std::string_view utf8) {
  return static_cast<size_t>(std::ranges::count_if(
      utf8, [](char byte) { return (static_cast<uint8_t>(byte) & 0xC0U) != 0x80; }));
}

const Json& FieldAt(const Json& value, std::span<const std::string> path) {
  const Json* found = &value;
  for (const std::string& name : path) found = &Field(*found, name);
  return *found;
}

bool IsUnclear(const Json& field) { return &field == &Unclear(); }

std::string DescribeValue(const Json& value) {
  if (IsUnclear(value)) return "not in a plain object, or its name comes in another letter case";
  if (value.is_null()) return "missing or null";
  if (const std::string* text = value.string()) return Concat("the string ", Quoted(*text));
  if (const Json::Array* items = ItemsOf(value)) {
    return Concat("a list of ", items->size(), items->size() == 1 ? " item" : " items");
  }
  if (value.object() == nullptr) return value.Dump();
  const std::string_view tag = TagOf(value);
  if (tag == "int" || tag == "decimal" || tag == "float") {
    return EscapeForTerminal(Abbreviate(value["value"].StringOr(""), 80));
  }
  if (tag == "str") return "a string with lone surrogates";
  return tag.empty() ? "an object" : Concat("a value of type ", Abbreviate(tag, 20));
}

}  // namespace stockade
