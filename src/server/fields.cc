#include "server/fields.h"

#include <algorithm>

#include "base/text.h"
#include "policy/spelling.h"
#include "serve/request_fields.h"

namespace stockade::server {
namespace {

bool IsText(const Json& value) { return value.string() != nullptr; }

}  // namespace

const Json& Fields::Take(std::string_view name, bool (*fits)(const Json&), std::string_view what) {
  static const Json kAbsent;
  asked_.push_back(name);
  const Json& value = object_[name];
  if (value.is_null() || fits(value)) return value;
  if (fault_.ok()) fault_ = Failure{ErrorCode::kInvalid, Concat(Quoted(name), " must be ", what)};
  return kAbsent;
}

std::string Fields::Text(std::string_view name) {
  if (object_[name].is_null() && fault_.ok()) {
    fault_ = Failure{ErrorCode::kInvalid, Concat("the request needs ", Quoted(name))};
  }
  return Text(name, "");
}

std::string Fields::Text(std::string_view name, std::string_view usual) {
  return std::string(Take(name, IsText, "a string").StringOr(usual));
}

bool Fields::Flag(std::string_view name) {
  return Take(
             name, [](const Json& value) { return value.boolean() != nullptr; }, "true or false")
      .IsTrue();
}

std::optional<int64_t> Fields::Whole(std::string_view name) {
  const auto fits = [](const Json& value) { return value.integer() != nullptr; };
  const int64_t* number = Take(name, fits, "a whole number").integer();
  return number != nullptr ? std::optional(*number) : std::nullopt;
}

std::optional<Duration> Fields::Seconds(std::string_view name) {
  const auto fits = [](const Json& value) { return ReadTimeout(value).ok(); };
  return *ReadTimeout(Take(name, fits, "a number of seconds above zero"));
}

std::vector<std::string> Fields::Texts(std::string_view name) {
  const auto fits = [](const Json& value) {
    return value.array() != nullptr && std::ranges::all_of(*value.array(), IsText);
  };
  std::vector<std::string> texts;
  if (const Json::Array* items = Take(name, fits, "a list of strings").array()) {
    for (const Json& item : *items) texts.push_back(*item.string());
  }
  return texts;
}

Json Fields::TextsByName(std::string_view name) {
  const auto fits = [](const Json& value) {
    return value.object() != nullptr &&
           std::ranges::all_of(*value.object(), [](const auto& one) { return IsText(one.second); });
  };
  const Json& value = Take(name, fits, "an object of strings");
  return value.is_null() ? Json::Object() : value;
}

const Json& Fields::Object(std::string_view name) {
  return Take(name, [](const Json& value) { return value.object() != nullptr; }, "an object");
}

Status Fields::CheckAll() const {
  if (object_.object() == nullptr) return fault_;
  for (const auto& [name, value] : *object_.object()) {
    if (std::ranges::count(asked_, name) > 0) continue;
    return Failure{ErrorCode::kInvalid,
                   Concat("unknown field ", Quoted(name), Suggest(name, asked_))};
  }
  return fault_;
}

}  // namespace stockade::server
