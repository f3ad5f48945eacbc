#include "mcp/mirrored_headers.h"

#include <algorithm>

#include "base/base64.h"
#include "base/text.h"
#include "egress/http_message.h"

namespace stockade::mcp {
namespace {

constexpr std::string_view kKeyword = "x-mcp-header";

Failure Unusable(std::string_view why) {
  return {ErrorCode::kInvalid, Concat("an ", kKeyword, " in its schema ", why)};
}

Status Add(const Json& schema, const std::vector<std::string>& path,
           std::vector<MirroredArgument>& found) {
  const std::string_view name = schema[kKeyword].StringOr("");
  const std::string_view type = schema["type"].StringOr("");
  if (!IsToken(name)) return Unusable("is no header's name");
  if (type != "string" && type != "integer" && type != "boolean") {
    return Unusable("is not on a string, an integer or a boolean");
  }
  const std::string header = Concat("Mcp-Param-", name);
  const auto same = [&header](const auto& other) {
    return ToLower(other.header) == ToLower(header);
  };
  if (std::ranges::any_of(found, same)) return Unusable("is given twice");
  found.push_back({header, path});
  return {};
}

Status Collect(const Json& schema, std::vector<std::string>& path,
               std::vector<MirroredArgument>& found) {
  if (schema.Find(kKeyword) != nullptr) STOCKADE_CHECK(Add(schema, path, found));
  const Json::Object* properties = schema["properties"].object();
  if (properties == nullptr) return {};
  for (const auto& [name, inner] : *properties) {
    path.push_back(name);
    STOCKADE_CHECK(Collect(inner, path, found));
    path.pop_back();
  }
  return {};
}

std::string Encode(std::string_view text) {
  constexpr std::string_view kOpening = "=?base64?";
  const bool plain = Trim(text) == text && !text.starts_with(kOpening) &&
                     std::ranges::all_of(text, [](char one) { return one >= ' ' && one <= '~'; });
  return plain ? std::string(text) : Concat(kOpening, EncodeBase64(text), "?=");
}

}  // namespace

Result<std::vector<MirroredArgument>> FindMirrored(const Json& schema) {
  std::vector<MirroredArgument> found;
  std::vector<std::string> path;
  STOCKADE_CHECK(Collect(schema, path, found));
  const std::string text = schema.Dump();
  const std::string member = Concat('"', kKeyword, "\":\"");
  size_t count = 0;
  for (size_t at = 0; (at = text.find(member, at)) != std::string::npos; ++at) ++count;
  if (count > found.size()) return Unusable("is not on a plain property");
  return found;
}

HttpHeaders MirrorCall(std::string_view tool, const std::vector<MirroredArgument>& mirrored,
                       const Json& arguments) {
  HttpHeaders headers = {{"Mcp-Name", Encode(tool)}};
  for (const auto& [header, path] : mirrored) {
    const Json* value = &arguments;
    for (const std::string& name : path) value = &(*value)[name];
    if (value->is_null()) continue;
    headers.emplace_back(header,
                         Encode(value->string() != nullptr ? *value->string() : value->Dump()));
  }
  return headers;
}

}  // namespace stockade::mcp
