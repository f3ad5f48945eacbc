#include "agent/tool/help.h"

#include <algorithm>

#include "agent/tool/schema_view.h"
#include "base/text.h"

namespace stockade::agent {
namespace {

std::string TypeOf(const SchemaView& schema) {
  std::string text;
  if (const Json::Array* values = schema["enum"].array()) {
    for (const Json& value : *values) text += Concat("|", value.StringOr(value.Dump()));
  } else {
    for (const std::string_view type : schema.types()) text += Concat("|", type);
  }
  return text.empty() ? "any" : text.substr(1);
}

std::string LineFor(const std::string& name, const SchemaView& schema, bool required) {
  std::string line = Concat("  --", name, " <", TypeOf(schema), ">");
  if (schema.Allows("array")) {
    line += Concat(" (JSON, or repeat it with <", TypeOf(schema.Of(schema["items"])), ">)");
  }
  if (required) line += " (required)";
  if (const Json& usual = schema["default"]; !usual.is_null()) {
    line += Concat(" (default: ", usual.Dump(), ")");
  }
  if (const std::string* about = schema["description"].string()) line += Concat("  ", *about);
  return line + "\n";
}

}  // namespace

std::string ListOf(const Json::Array& tools) {
  std::string text;
  for (const Json& tool : tools) {
    const std::string_view about = Trim(tool["description"].StringOr(""));
    text += Concat(tool["name"].StringOr(""), about.empty() ? "" : "\t",
                   about.substr(0, about.find('\n')), "\n");
  }
  return text;
}

std::string HelpFor(const Json& tool) {
  std::string text = Concat("Usage: tool ", tool["name"].StringOr(""), " [--ARGUMENT VALUE]...\n");
  const std::string_view about = Trim(tool["description"].StringOr(""));
  if (!about.empty()) text += Concat("\n", about, "\n");
  const SchemaView root(tool["parameters"], tool["parameters"]);
  if (const Json::Object* properties = root["properties"].object()) {
    if (!properties->empty()) text += '\n';
    const Json::Array* required = root["required"].array();
    for (const auto& [name, schema] : *properties) {
      text += LineFor(name, root.Of(schema),
                      required != nullptr && std::ranges::count(*required, Json(name)) > 0);
    }
  }
  const Json& returns = tool["returns"];
  if (returns.object() != nullptr && !returns.object()->empty()) {
    text += Concat("\nThe result's schema: ", returns.Dump(), "\n");
  }
  return text;
}

}  // namespace stockade::agent
