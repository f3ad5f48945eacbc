#include "mcp/tool_values.h"

#include <utility>

#include "base/base64.h"
#include "base/text.h"
#include "policy/value.h"

namespace stockade::mcp {
namespace {

constexpr size_t kMaxErrorSize = 64 << 10;

Json Tagged(std::string_view tag, Json value) {
  Json tagged = Json::Object{{"$type", tag}};
  tagged.Set("value", std::move(value));
  return tagged;
}

bool IsJsonNumber(std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  if (digits.empty() || digits[0] < '0' || digits[0] > '9') return false;
  const bool whole = digits.find_first_not_of("0123456789") == std::string_view::npos;
  return (whole && digits[0] != '0') || Json::Parse(text).ok();
}

Result<Json> Untag(std::string_view tag, Json inner) {
  if (tag == "tuple" || tag == "set" || tag == "frozenset") return ToPlain(std::move(inner));
  if ((tag == "int" || tag == "decimal") && IsJsonNumber(inner.StringOr(""))) {
    return Json::Raw{*inner.string()};
  }
  if (tag != "dict") {
    return Failure{ErrorCode::kInvalid,
                   Concat("an MCP tool takes only JSON, and an argument holds a value of type ",
                          tag, ": pass text or a finite number")};
  }
  Json::Object members;
  for (Json& pair : *inner.array()) {
    const std::string* key = pair.array()->front().string();
    if (key == nullptr) return Failure{ErrorCode::kInvalid, "an MCP tool takes only text as keys"};
    STOCKADE_TRY(members.emplace_back(*key, nullptr).second,
                 ToPlain(std::move(pair.array()->back())));
  }
  return members;
}

// Many servers give their data as JSON in a text.
Json ValueOfText(const std::string& text) {
  const std::string_view trimmed = Trim(text);
  if (!trimmed.starts_with('{') && !trimmed.starts_with('[')) return text;
  Result<Json> parsed = Json::Parse(trimmed);
  return parsed.ok() ? FromPlain(*std::move(parsed)) : text;
}

Json ValueOfContent(Json item) {
  const std::string* text = item["text"].string();
  if (item["type"].StringOr("") == "text" && text != nullptr) return ValueOfText(*text);
  const auto bytes = DecodeBase64(item["data"].StringOr("?"));
  Json value = FromPlain(std::move(item));
  if (bytes && TagOf(value).empty()) value.Set("data", Tagged("bytes", EncodeBase64(*bytes)));
  return value;
}

Failure ErrorOf(const Json::Array& content) {
  Names texts;
  for (const Json& item : content) {
    if (const std::string* text = item["text"].string()) texts.emplace_back(*text);
  }
  return {ErrorCode::kInvalid,
          texts.empty() ? "the tool gave no reason" : Abbreviate(Join(texts, "\n"), kMaxErrorSize)};
}

}  // namespace

Result<Json> ToPlain(Json value) {
  if (const std::string tag(TagOf(value)); !tag.empty()) {
    return Untag(tag, std::move(*value.Find("value")));
  }
  if (Json::Array* items = value.array()) {
    for (Json& item : *items) {
      STOCKADE_TRY(item, ToPlain(std::move(item)));
    }
  } else if (Json::Object* members = value.object()) {
    for (auto& member : *members) {
      STOCKADE_TRY(member.second, ToPlain(std::move(member.second)));
    }
  }
  return value;
}

Json FromPlain(Json value) {
  if (const int64_t* whole = value.integer()) {
    const bool plain = *whole >= -Json::kMaxPlainInteger && *whole <= Json::kMaxPlainInteger;
    return plain ? value : Tagged("int", Concat(*whole));
  }
  if (Json::Array* items = value.array()) {
    for (Json& item : *items) item = FromPlain(std::move(item));
  }
  Json::Object* members = value.object();
  if (members == nullptr) return value;
  for (auto& member : *members) member.second = FromPlain(std::move(member.second));
  if (value.Find("$type") == nullptr) return value;
  Json::Array pairs;
  for (auto& [key, inner] : *members) pairs.emplace_back(Json::Array{key, std::move(inner)});
  return Tagged("dict", std::move(pairs));
}

bool WrapsResult(const Json& output_schema) {
  const Json::Object* properties = output_schema["properties"].object();
  return properties != nullptr && properties->size() == 1 &&
         properties->front().first == "result" &&
         output_schema["required"] == Json(Json::Array{"result"});
}

Json SchemaOfValue(const Json& output_schema) {
  if (!WrapsResult(output_schema)) return output_schema;
  Json inner = output_schema["properties"]["result"];
  if (const Json* definitions = output_schema.Find("$defs")) inner.Set("$defs", *definitions);
  return inner;
}

Result<Json> ValueOfResult(Json result, bool wrapped) {
  Json::Array content;
  if (Json* listed = result.Find("content"); listed != nullptr && listed->array() != nullptr) {
    content = std::move(*listed->array());
  }
  if (result["isError"].IsTrue()) return ErrorOf(content);
  if (Json* structured = result.Find("structuredContent");
      structured != nullptr && !structured->is_null()) {
    Json* inner = wrapped ? structured->Find("result") : nullptr;
    return FromPlain(std::move(inner != nullptr ? *inner : *structured));
  }
  for (Json& item : content) item = ValueOfContent(std::move(item));
  if (content.size() > 1) return content;
  return content.empty() ? Json() : std::move(content.front());
}

}  // namespace stockade::mcp
