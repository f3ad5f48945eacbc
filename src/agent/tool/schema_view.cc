#include "agent/tool/schema_view.h"

#include <algorithm>

namespace stockade::agent {
namespace {

constexpr int kMaxDepth = 16;
constexpr size_t kMaxBranches = 1000;

const Json& Follow(const Json& root, std::string_view pointer) {
  const Json* target = &root;
  for (size_t at = pointer.find('/'); at != std::string_view::npos;) {
    const size_t next = pointer.find('/', at + 1);
    target = &(*target)[pointer.substr(at + 1, next - at - 1)];
    at = next;
  }
  return *target;
}

}  // namespace

std::string_view TypeNameOf(const Json& value) {
  if (value.boolean() != nullptr) return "boolean";
  if (value.integer() != nullptr) return "integer";
  if (value.real() != nullptr) return "number";
  if (value.string() != nullptr) return "string";
  if (value.array() != nullptr) return "array";
  return value.is_null() ? "null" : "object";
}

SchemaView::SchemaView(const Json& root, const Json& schema) : root_(&root) { Collect(schema, 0); }

void SchemaView::Collect(const Json& schema, int depth) {
  if (depth > kMaxDepth || branches_.size() > kMaxBranches) return;
  branches_.push_back(&schema);
  AddType(schema["x-type"].StringOr(schema["type"].StringOr("")));
  if (const Json::Array* types = schema["type"].array()) {
    for (const Json& type : *types) AddType(type.StringOr(""));
  }
  if (const Json::Array* values = schema["enum"].array()) {
    for (const Json& value : *values) AddType(TypeNameOf(value));
  }
  if (const Json* value = schema.Find("const")) AddType(TypeNameOf(*value));
  if (const std::string* pointer = schema["$ref"].string()) {
    Collect(Follow(*root_, *pointer), depth + 1);
  }
  for (const std::string_view keyword : {"anyOf", "oneOf", "allOf"}) {
    if (const Json::Array* branches = schema[keyword].array()) {
      for (const Json& branch : *branches) Collect(branch, depth + 1);
    }
  }
}

void SchemaView::AddType(std::string_view type) {
  if (!type.empty() && !Allows(type)) types_.push_back(type);
}

bool SchemaView::Allows(std::string_view type) const {
  return std::ranges::count(types_, type) > 0;
}

const Json& SchemaView::operator[](std::string_view keyword) const {
  for (const Json* branch : branches_) {
    if (const Json* value = branch->Find(keyword)) return *value;
  }
  return (*branches_.front())[keyword];
}

}  // namespace stockade::agent
