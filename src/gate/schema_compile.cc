#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.h"
#include "gate/schema.h"
#include "gate/value_form.h"
#include "policy/spelling.h"

namespace stockade {
namespace {

constexpr size_t kMaxNodes = 100'000;
// With a guest's deepest value around it, such a default still fits in a readable audit record.
constexpr size_t kMaxDefaultDepth = 64;

constexpr std::array<std::string_view, 7> kTypes = {"null",   "boolean", "integer", "number",
                                                    "string", "array",   "object"};
constexpr std::array<std::string_view, 13> kUncheckedKeywords = {"format",
                                                                 "not",
                                                                 "if",
                                                                 "multipleOf",
                                                                 "uniqueItems",
                                                                 "contains",
                                                                 "propertyNames",
                                                                 "minProperties",
                                                                 "maxProperties",
                                                                 "dependencies",
                                                                 "dependentRequired",
                                                                 "dependentSchemas",
                                                                 "unevaluatedProperties"};

Failure Malformed(std::string_view problem) { return {ErrorCode::kPolicy, std::string(problem)}; }

size_t DepthOf(const Json& value) {
  size_t deepest = 0;
  if (const Json::Array* items = value.array()) {
    for (const Json& item : *items) deepest = std::max(deepest, DepthOf(item));
  } else if (const Json::Object* members = value.object()) {
    for (const auto& member : *members) deepest = std::max(deepest, DepthOf(member.second));
  }
  return deepest + 1;
}

// One name of a JSON Pointer in a URI's fragment.
std::string Unescape(std::string_view text) {
  std::string name;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest = text.substr(i);
    uint8_t byte = 0;
    if (rest.starts_with("~0") || rest.starts_with("~1")) {
      name += text[++i] == '0' ? '~' : '/';
    } else if (rest[0] == '%' && rest.size() >= 3 &&
               std::from_chars(rest.begin() + 1, rest.begin() + 3, byte, 16).ptr ==
                   rest.begin() + 3) {
      name += static_cast<char>(byte);
      i += 2;
    } else {
      name += rest[0];
    }
  }
  return name;
}

SchemaNode::Size ReadSize(const Json& least, const Json& most) {
  const auto read = [](const Json& value, size_t otherwise) {
    const double size =
        value.real() != nullptr ? *value.real() : static_cast<double>(value.IntegerOr(-1));
    return size >= 0 && size < 1e15 ? static_cast<size_t>(size) : otherwise;
  };
  return {read(least, 0), read(most, SIZE_MAX)};
}

// In old drafts, `exclusive` is a boolean that modifies `inclusive`.
void ReadBounds(const Json& inclusive, const Json& exclusive, char side, SchemaNode& node) {
  const auto add = [&node, side](const Json& value, bool strict) {
    if (std::optional<Number> bound = Number::Of(value); bound && bound->IsModerate()) {
      node.bounds.push_back(
          constraint::Compare(Concat(side, strict ? "" : "="), *std::move(bound)));
    }
  };
  add(inclusive, exclusive.IsTrue());
  add(exclusive, true);
}

Status ReadTypes(const Json& from, SchemaNode& node) {
  if (const Json* type = from.Find("type")) {
    for (const Json& name : type->array() != nullptr ? *type->array() : Json::Array{*type}) {
      if (std::ranges::find(kTypes, name.StringOr("")) == kTypes.end()) {
        return Malformed(Concat("unknown type ", Abbreviate(name.Dump(), 60),
                                Suggest(name.StringOr(""), {kTypes.begin(), kTypes.end()})));
      }
      node.types.emplace_back(name.StringOr(""));
    }
  }
  if (const std::string* tag = from["x-type"].string()) node.types.push_back(*tag);
  if (from["nullable"].IsTrue() && !node.types.empty()) node.types.emplace_back("null");

  if (const Json* only = from.Find("const")) {
    node.choices = Json::Array{*only};
  } else if (const Json* choices = from.Find("enum")) {
    if (choices->array() == nullptr) return Malformed("\"enum\" must be an array");
    node.choices = *choices->array();
  }
  for (const Json& choice : node.choices.value_or(Json::Array())) {
    if (const std::string* text = choice.string()) node.string_choices.insert(*text);
    if (const int64_t* integer = choice.integer()) node.integer_choices.insert(*integer);
  }
  return {};
}

// Works through a list, as references can form cycles and chains of any length.
class Compiler {
 public:
  Compiler(const Json& document, std::vector<std::unique_ptr<SchemaNode>>& nodes)
      : document_(document), nodes_(nodes) {}

  // Gives whether every keyword will be checked.
  Result<bool> Run() {
    NodeFor(document_);
    for (size_t next = 0; next < sources_.size(); ++next) {
      if (next == kMaxNodes) return Malformed(Concat("it has more than ", kMaxNodes, " parts"));
      STOCKADE_CHECK(Read(*sources_[next], *nodes_[next]));
    }
    return complete_;
  }

 private:
  SchemaNode* NodeFor(const Json& source) {
    SchemaNode*& node = known_[&source];
    if (node == nullptr) {
      node = nodes_.emplace_back(std::make_unique<SchemaNode>()).get();
      sources_.push_back(&source);
    }
    return node;
  }

  const SchemaNode* NodeIfAny(const Json* source) {
    return source != nullptr ? NodeFor(*source) : nullptr;
  }

  Status ReadList(const Json& from, std::string_view keyword, SchemaNodes& list) {
    const Json* sources = from.Find(keyword);
    if (sources == nullptr) return {};
    if (sources->array() == nullptr) return Malformed(Concat(Quoted(keyword), " must be an array"));
    for (const Json& source : *sources->array()) list.push_back(NodeFor(source));
    return {};
  }

  const Json* Child(const Json& parent, const std::string& name) {
    if (const Json::Array* items = parent.array()) {
      size_t index = SIZE_MAX;
      std::from_chars(name.data(), name.data() + name.size(), index);
      return index < items->size() ? &(*items)[index] : nullptr;
    }
    // A schema may have a hundred thousand references, and as many definitions.
    const auto [members, is_new] = members_.try_emplace(&parent);
    if (is_new && parent.object() != nullptr) {
      for (const auto& [key, member] : *parent.object()) members->second[key] = &member;
    }
    const auto found = members->second.find(name);
    return found != members->second.end() ? found->second : nullptr;
  }

  Status Follow(std::string_view reference, SchemaNode& node) {
    const Names names = Split(reference, '/');
    const Json* target = names[0] == "#" ? &document_ : nullptr;
    for (size_t i = 1; i < names.size() && target != nullptr; ++i) {
      target = Child(*target, Unescape(names[i]));
    }
    if (target == nullptr) {
      return Malformed(Concat("the $ref ", Quoted(reference), " leads to no part of the schema"));
    }
    SchemaNode* named = NodeFor(*target);
    if (named->title.empty() && names.size() == 3) named->title = Unescape(names[2]);
    node.all_of.push_back(named);
    return {};
  }

  // RE2 lacks look-around and back-references. Such a pattern is left to the tool.
  std::optional<Pattern> ReadPattern(std::string_view text) {
    Result<Pattern> pattern = Pattern::Compile(text);
    if (pattern.ok()) return *std::move(pattern);
    complete_ = false;
    return std::nullopt;
  }

  Status ReadProperties(const Json& from, SchemaNode& node) {
    if (const Json* properties = from.Find("properties")) {
      if (properties->object() == nullptr) return Malformed("\"properties\" must be an object");
      node.lists_properties = true;
      for (const auto& [name, source] : *properties->object()) {
        node.property_index.insert(node.properties.emplace_back(name, NodeFor(source)));
      }
    }
    node.other_properties = NodeIfAny(from.Find("additionalProperties"));
    if (const Json::Object* patterns = from["patternProperties"].object()) {
      static const Json kAnything = true;
      for (const auto& [text, source] : *patterns) {
        if (std::optional<Pattern> pattern = ReadPattern(text)) {
          node.pattern_properties.emplace_back(*std::move(pattern), NodeFor(source));
        } else {
          node.other_properties = NodeFor(kAnything);
        }
      }
    }
    if (const Json::Array* names = from["required"].array()) {
      for (const Json& name : *names) node.required.emplace_back(name.StringOr(""));
    }
    return {};
  }

  Status Read(const Json& from, SchemaNode& node) {
    if (from.boolean() != nullptr) node.never = !from.IsTrue();
    if (from.boolean() != nullptr || from.is_null()) return {};
    if (from.object() == nullptr) {
      return Malformed(Concat("expected an object, but found ", Abbreviate(from.Dump(), 60)));
    }
    for (const std::string_view keyword : kUncheckedKeywords) {
      if (from.Find(keyword) != nullptr) complete_ = false;
    }
    node.title = std::string(from["title"].StringOr(node.title));
    node.description = from["description"].StringOr("");
    if (const Json* value = from.Find("default")) {
      if (DepthOf(*value) > kMaxDefaultDepth) return Malformed("a default is nested too deeply");
      node.default_value = *value;
      const Status form = CheckValueForm(*node.default_value);
      if (!form.ok())
        return Malformed(Concat("a default cannot be used: ", form.failure().message));
      node.default_size = value->Dump().size();
    }
    STOCKADE_CHECK(ReadTypes(from, node));
    if (const Json* reference = from.Find("$ref"))
      STOCKADE_CHECK(Follow(reference->StringOr(""), node));
    STOCKADE_CHECK(ReadList(from, "allOf", node.all_of));
    STOCKADE_CHECK(ReadList(from, "anyOf", node.any_of));
    STOCKADE_CHECK(ReadList(from, "oneOf", node.one_of));

    ReadBounds(from["minimum"], from["exclusiveMinimum"], '>', node);
    ReadBounds(from["maximum"], from["exclusiveMaximum"], '<', node);
    node.length = ReadSize(from["minLength"], from["maxLength"]);
    node.pattern_text = from["pattern"].StringOr("");
    if (!node.pattern_text.empty()) node.pattern = ReadPattern(node.pattern_text);

    const bool old_tuple = from["items"].array() != nullptr;
    STOCKADE_CHECK(ReadList(from, old_tuple ? "items" : "prefixItems", node.prefix_items));
    node.items = NodeIfAny(from.Find(old_tuple ? "additionalItems" : "items"));
    node.item_count = ReadSize(from["minItems"], from["maxItems"]);
    return ReadProperties(from, node);
  }

  const Json& document_;
  std::map<const Json*, std::map<std::string_view, const Json*>> members_;
  std::vector<std::unique_ptr<SchemaNode>>& nodes_;
  std::vector<const Json*> sources_;  // In step with nodes_.
  std::map<const Json*, SchemaNode*> known_;
  bool complete_ = true;
};

}  // namespace

Result<Schema> Schema::Compile(const Json& document) {
  Schema schema;
  STOCKADE_TRY(schema.checks_every_keyword_, Compiler(document, schema.nodes_).Run());
  return schema;
}

}  // namespace stockade
