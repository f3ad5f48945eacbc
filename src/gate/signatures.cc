#include "gate/signatures.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.h"
#include "policy/value.h"

namespace stockade {
namespace {

constexpr size_t kMaxNesting = 64;
constexpr size_t kMaxTypeSize = 4000;

struct TypeName {
  std::string_view schema;
  std::string_view python;
  std::string_view javascript;  // What such a value arrives as.
};

constexpr std::array<TypeName, 11> kTypeNames = {{
    {"null", "None", "null"},
    {"boolean", "bool", "boolean"},
    {"integer", "int", "number"},
    {"number", "float", "number"},
    {"string", "str", "string"},
    {"bytes", "bytes", "Uint8Array"},
    {"decimal", "Decimal", "number"},
    {"date", "date", "string"},
    {"time", "time", "string"},
    {"datetime", "datetime", "Date"},
    {"timedelta", "timedelta", "{days: number, seconds: number, microseconds: number}"},
}};

const SchemaNode& OrAnything(const SchemaNode* node) {
  static const SchemaNode kAnything;
  return node != nullptr ? *node : kAnything;
}

std::string OneLine(std::string_view text) {
  std::string line(Trim(text));
  std::ranges::replace(line, '\n', ' ');
  return EscapeForTerminal(line);
}

std::string CamelCase(std::string_view text) {
  const std::string identifier = GuestIdentifier(text, GuestSyntax::kPython);
  std::string name;
  for (const std::string_view word : Split(identifier, '_')) {
    if (word.empty()) continue;
    name += word[0] >= 'a' && word[0] <= 'z' ? static_cast<char>(word[0] - 'a' + 'A') : word[0];
    name += word.substr(1);
  }
  return GuestIdentifier(name, GuestSyntax::kPython);
}

std::string BaseName(const SchemaNode& node, std::string_view hint) {
  return CamelCase(node.title.empty() ? hint : node.title);
}

std::string Key(const std::string& name) {
  const bool plain =
      !name.empty() && GuestIdentifier(name, GuestSyntax::kJavaScript).starts_with(name);
  return plain ? name : Json(name).Dump();
}

// The description, with what the type alone does not say.
std::string Notes(const SchemaNode& node) {
  std::vector<std::string> limits;
  for (const SchemaNode* part : node.Possibly()) {
    for (const ConstraintPtr& bound : part->bounds) limits.push_back(bound->Describe());
    if (part->length.most != SIZE_MAX) {
      limits.push_back(Concat("at most ", part->length.most, " characters"));
    }
    if (part->item_count.most != SIZE_MAX && part->prefix_items.empty()) {
      limits.push_back(Concat("at most ", part->item_count.most, " items"));
    }
    if (part->pattern) limits.push_back(Concat("matching ", Quoted(part->pattern_text)));
  }
  std::string description = OneLine(node.description);
  if (limits.empty()) return description;
  return Concat(description, description.empty() ? "" : " ", '(', Join(limits), ')');
}

std::vector<std::string> Documentation(const Tool& tool) {
  std::vector<std::string> lines;
  if (!Trim(tool.description).empty()) {
    for (const std::string_view line : Split(Trim(tool.description), '\n')) {
      lines.push_back(EscapeForTerminal(line.substr(0, line.find_last_not_of(" \r") + 1)));
    }
  }
  for (const Parameter& parameter : tool.parameters) {
    const std::string notes = Notes(*parameter.schema);
    if (!notes.empty()) lines.push_back(Concat(OneLine(parameter.name), ": ", notes));
  }
  for (const auto& rule : tool.rules) {
    for (const std::string& line : rule->Describe()) lines.push_back(Concat("Rule: ", line, '.'));
  }
  return lines;
}

// Keeps a description from ending the comment that holds it.
std::string Without(std::string text, std::string_view closer) {
  for (size_t at = 0; (at = text.find(closer, at)) != std::string::npos; ++at) {
    text.insert(++at, " ");
  }
  return text;
}

}  // namespace

std::string ShellWord(std::string_view text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-./:,+@").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  return Concat('\'', Join(Split(text, '\''), "'\\''"), '\'');
}

std::string DeclareTools(const std::vector<const Tool*>& tools, std::string_view language) {
  SignatureWriter writer(language == "python" ? GuestSyntax::kPython : GuestSyntax::kJavaScript);
  std::vector<std::string> declarations;
  declarations.reserve(tools.size());
  for (const Tool* tool : tools) {
    declarations.push_back(language == "shell" ? writer.DeclareCommand(*tool)
                                               : writer.Declare(*tool));
  }
  return writer.types() + Join(declarations, "\n");
}

std::string SignatureWriter::Literal(const Json& value) const {
  const std::string_view tag = TagOf(value);
  if (tag == "int" || tag == "decimal") return Abbreviate(value["value"].StringOr(""), 200);
  if (value.is_null()) return python() ? "None" : "null";
  if (value.boolean() != nullptr && python()) return value.IsTrue() ? "True" : "False";
  const Json::Array* items = ItemsOf(value);
  if (items == nullptr && FieldsOf(value) == nullptr) return tag.empty() ? value.Dump() : "...";
  std::vector<std::string> parts;
  if (items != nullptr) {
    for (const Json& item : *items) parts.push_back(Literal(item));
    return Concat('[', Join(parts), ']');
  }
  for (const auto& [name, field] : *value.object()) {
    parts.push_back(Concat(Json(name).Dump(), ": ", Literal(field)));
  }
  return Concat('{', Join(parts), '}');
}

std::string SignatureWriter::FreshName(const std::string& base) {
  std::string name = base;
  for (size_t count = 2; !names_.insert(name).second; ++count) name = Concat(base, count);
  return name;
}

std::string SignatureWriter::FieldLine(const SchemaNode& owner, const std::string& name,
                                       const SchemaNode& field) {
  const bool required = std::ranges::count(owner.required, name) > 0;
  const std::string type = TypeOf(field, name);
  std::string notes = Notes(field);
  if (field.default_value) {
    notes += Concat(notes.empty() ? "" : " ", "Default: ", Literal(*field.default_value));
  }
  if (!python()) {
    return Concat("  ", Key(name), required ? ": " : "?: ", type, ';', notes.empty() ? "" : "  // ",
                  notes, '\n');
  }
  return Concat("    ", Key(name), ": ", required ? type : Concat("NotRequired[", type, ']'),
                notes.empty() ? "" : "  # ", notes, '\n');
}

std::string SignatureWriter::ObjectType(const SchemaNode& node, std::string_view hint) {
  if (node.properties.empty()) {
    const std::string values = TypeOf(OrAnything(node.other_properties), hint);
    return python() ? Concat("dict[str, ", values, ']') : Concat("Record<string, ", values, '>');
  }
  std::string fields;
  for (const auto& [name, field] : node.properties) fields += FieldLine(node, name, *field);

  // Tools that share a model share its declaration.
  const std::string base = BaseName(node, hint);
  std::string name = open_[&node];
  if (name.empty()) {
    std::string& shared = name_by_definition_[Concat(base, '\n', fields)];
    if (!shared.empty()) return shared;
    name = shared = FreshName(base);
  }
  types_ += python() ? Concat("class ", name, "(TypedDict):\n", fields, '\n')
                     : Concat("interface ", name, " {\n", fields, "}\n\n");
  return name;
}

std::string SignatureWriter::ListType(const SchemaNode& node, std::string_view type,
                                      std::string_view hint) {
  if (!node.prefix_items.empty()) {
    std::vector<std::string> parts;
    parts.reserve(node.prefix_items.size());
    for (const SchemaNode* part : node.prefix_items) parts.push_back(TypeOf(*part, hint));
    return Concat(python() ? "tuple[" : "[", Join(parts), ']');
  }
  const std::string item = TypeOf(OrAnything(node.items), hint);
  if (type == "set" || type == "frozenset") {
    return python() ? Concat("set[", item, ']') : Concat("Set<", item, '>');
  }
  if (python()) return Concat("list[", item, ']');
  return item.find(' ') == std::string::npos ? Concat(item, "[]") : Concat("Array<", item, '>');
}

std::string SignatureWriter::BasicType(const SchemaNode& node, std::string_view type,
                                       std::string_view hint) {
  if (type == "object") return ObjectType(node, hint);
  if (type == "dict") return python() ? "dict" : "Map<any, any>";
  const auto* known = std::ranges::find(kTypeNames, type, &TypeName::schema);
  if (known != kTypeNames.end()) return std::string(python() ? known->python : known->javascript);
  if (type == "array" || type == "tuple" || type == "set" || type == "frozenset") {
    return ListType(node, type, hint);
  }
  return python() ? "Any" : "any";
}

std::vector<std::string> SignatureWriter::AlternativesOf(const SchemaNode& node,
                                                         std::string_view hint) {
  std::vector<std::string> types;
  const auto add = [&types](std::string type) {
    if (std::ranges::count(types, type) == 0) types.push_back(std::move(type));
  };
  if (node.choices) {
    for (const Json& choice : *node.choices) types.push_back(Literal(choice));
    if (python()) return {Concat("Literal[", Join(types), ']')};
  } else if (!node.properties.empty() && node.types.empty()) {
    add(ObjectType(node, hint));
  } else if (!node.types.empty() && (!node.IsCompound() || !node.properties.empty())) {
    for (const std::string& type : node.types) add(BasicType(node, type, hint));
  } else if (node.any_of.empty() && node.one_of.empty()) {
    for (const SchemaNode* part : node.all_of) add(TypeOf(*part, hint));
    if (types.size() > 1) return {Join(types, " & ")};
  } else {
    for (const SchemaNode* part : node.any_of) add(TypeOf(*part, hint));
    for (const SchemaNode* part : node.one_of) add(TypeOf(*part, hint));
  }
  return types;
}

std::string SignatureWriter::TypeOf(const SchemaNode& node, std::string_view hint) {
  const char* anything = python() ? "Any" : "any";
  if (node.never) return python() ? "Never" : "never";
  if (const auto known = known_.find(&node); known != known_.end()) return known->second;
  if (const auto open = open_.find(&node); open != open_.end()) {
    if (node.properties.empty()) return anything;
    if (open->second.empty()) open->second = FreshName(BaseName(node, hint));
    return open->second;
  }
  if (open_.size() == kMaxNesting) return anything;

  open_.emplace(&node, "");
  std::string type = Join(AlternativesOf(node, hint), " | ");
  open_.erase(&node);
  if (type.empty() || type.size() > kMaxTypeSize) type = anything;
  return known_[&node] = type;
}

std::string SignatureWriter::PythonParameters(const Tool& tool) {
  std::vector<std::string> parts;
  for (const auto& [name, schema, required] : tool.parameters) {
    parts.push_back(Concat(GuestIdentifier(name, syntax_), ": ", TypeOf(*schema, name)));
    if (required) continue;
    parts.back() += Concat(" = ", schema->default_value ? Literal(*schema->default_value) : "...");
  }
  if (tool.takes_other_names) parts.emplace_back("**kwargs: Any");
  return Join(parts);
}

std::string SignatureWriter::JavaScriptParameters(const Tool& tool) {
  std::vector<std::string> parts;
  for (const auto& [name, schema, required] : tool.parameters) {
    parts.push_back(Concat(Key(name), required ? ": " : "?: ", TypeOf(*schema, name)));
    if (!schema->default_value || schema->default_value->is_null()) continue;
    parts.back() += Concat(" /* = ", Without(Literal(*schema->default_value), "*/"), " */");
  }
  if (tool.takes_other_names) parts.emplace_back("[name: string]: any");
  return parts.empty() ? "" : Concat("args: {", Join(parts), '}');
}

std::string SignatureWriter::Declare(const Tool& tool) {
  const std::string name = GuestName(tool.name, syntax_);
  const std::string parameters = python() ? PythonParameters(tool) : JavaScriptParameters(tool);
  const std::string result = TypeOf(tool.returns.root(), Concat(tool.name, "_result"));
  const std::vector<std::string> lines = Documentation(tool);
  if (python()) {
    const std::string head = Concat("async def ", name, '(', parameters, ") -> ", result, ':');
    if (lines.empty()) return Concat(head, " ...\n");
    const bool fits_a_line = lines.size() == 1 && !lines[0].ends_with('"');
    return Concat(head, "\n    \"\"\"", Without(Join(lines, "\n    "), R"(""")"),
                  fits_a_line ? "" : "\n    ", "\"\"\"\n");
  }
  const std::string text = Without(Join(lines, "\n * "), "*/");
  const std::string comment =
      lines.size() == 1 ? Concat("/** ", text, " */\n") : Concat("/**\n * ", text, "\n */\n");
  return Concat(lines.empty() ? "" : comment, "function ", name, '(', parameters, "): Promise<",
                result, ">;\n");
}

std::string SignatureWriter::DeclareCommand(const Tool& tool) {
  std::string text;
  for (const std::string& line : Documentation(tool)) text += Concat("# ", line, '\n');
  text += Concat("tool ", ShellWord(tool.name));
  for (const auto& [name, schema, required] : tool.parameters) {
    std::string type = TypeOf(*schema, name);
    if (schema->default_value) type += Concat(" = ", Literal(*schema->default_value));
    const std::string flag = Concat(ShellWord(Concat("--", OneLine(name))), " <", type, '>');
    text += required ? Concat(' ', flag) : Concat(" [", flag, ']');
  }
  if (tool.takes_other_names) text += " [--NAME <any>]...";
  return Concat(text, "  # -> ", TypeOf(tool.returns.root(), Concat(tool.name, "_result")), '\n');
}

}  // namespace stockade
