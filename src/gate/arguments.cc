#include "gate/arguments.h"

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "gate/guest_names.h"
#include "gate/value_form.h"
#include "policy/spelling.h"
#include "policy/value.h"

namespace stockade {
namespace {

constexpr size_t kMaxArguments = 10'000;

Failure Invalid(std::string message) { return {ErrorCode::kInvalid, std::move(message)}; }

const Parameter* FindExactly(const Tool& tool, std::string_view name) {
  const auto found = std::ranges::find(tool.parameters, name, &Parameter::name);
  return found != tool.parameters.end() ? &*found : nullptr;
}

// Python cannot write from= or max-results=, so it also finds them as from_ and max_results.
const Parameter* FindParameter(const Tool& tool, std::string_view name) {
  if (const Parameter* exact = FindExactly(tool, name)) return exact;
  const Parameter* found = nullptr;
  for (const Parameter& parameter : tool.parameters) {
    if (name.size() > parameter.name.size() + 1 || name.size() < parameter.name.size() ||
        GuestIdentifier(parameter.name, GuestSyntax::kPython) != name) {
      continue;
    }
    if (found != nullptr) return nullptr;
    found = &parameter;
  }
  return found;
}

bool MayTakeAnObject(const Parameter& parameter) {
  return std::ranges::any_of(parameter.schema->Possibly(), [](const SchemaNode* part) {
    return part->HasType("object") || part->lists_properties || part->IsOpen();
  });
}

// Whether the one object in f({...}) can only be meant as the named arguments: as the first
// argument, it would have the wrong type or leave another one missing.
bool WantsNamedArguments(const Tool& tool) {
  const std::vector<Parameter>& parameters = tool.parameters;
  return parameters.empty() || !MayTakeAnObject(parameters.front()) ||
         std::any_of(parameters.begin() + 1, parameters.end(), std::mem_fn(&Parameter::required));
}

Status NameArguments(const Tool& tool, Json::Array& positional, Json::Object& named) {
  for (auto& member : named) {
    if (const Parameter* parameter = FindParameter(tool, member.first))
      member.first = parameter->name;
  }
  if (positional.size() > tool.parameters.size()) {
    return Invalid(Concat("it takes at most ", tool.parameters.size(),
                          " positional arguments, but got ", positional.size()));
  }
  const auto by_name = static_cast<std::ptrdiff_t>(named.size());
  for (size_t i = 0; i < positional.size(); ++i) {
    named.emplace_back(tool.parameters[i].name, std::move(positional[i]));
  }
  std::rotate(named.begin(), named.begin() + by_name, named.end());

  Names names;
  names.reserve(named.size());
  for (const auto& member : named) names.emplace_back(member.first);
  std::ranges::sort(names);
  const auto twice = std::ranges::adjacent_find(names);
  if (twice != names.end())
    return Invalid(Concat("the argument ", Quoted(*twice), " is given twice"));
  return {};
}

}  // namespace

Result<Json> BindArguments(const Tool* tool, std::string_view body) {
  STOCKADE_TRY(Json call, Json::Parse(body));
  if (call.object() == nullptr) return Invalid("the call is malformed");
  Json::Array positional;
  Json::Object named;
  for (auto& [key, value] : *call.object()) {
    if (key == "args" && value.array() != nullptr) {
      positional = std::move(*value.array());
    } else if (key == "kwargs" && FieldsOf(value) != nullptr) {
      named = std::move(*value.object());
    } else {
      return Invalid("the call is malformed, or an argument's name is no plain string");
    }
  }

  for (Json& value : positional) {
    const Status form = CheckValueForm(value);
    if (!form.ok()) return Invalid(Concat("an argument cannot be used: ", form.failure().message));
  }
  for (auto& [name, value] : named) {
    const Status form = CheckValueForm(value);
    if (!form.ok())
      return Invalid(Concat(Quoted(name), " cannot be used: ", form.failure().message));
  }
  if (named.empty() && positional.size() == 1 && FieldsOf(positional[0]) != nullptr &&
      (tool == nullptr || WantsNamedArguments(*tool))) {
    named = std::move(*positional[0].object());
    positional.clear();
  }
  if (named.size() > kMaxArguments) {
    return Invalid(Concat("it has more than ", kMaxArguments, " arguments"));
  }
  if (tool != nullptr) STOCKADE_CHECK(NameArguments(*tool, positional, named));
  Json arguments(std::move(named));
  if (FieldsOf(arguments) == nullptr) return Invalid("no argument can have the name $type");
  return arguments;
}

Status CheckArgumentNames(const Tool& tool, const Json& arguments) {
  if (tool.takes_other_names) return {};
  for (const auto& member : *arguments.object()) {
    if (FindExactly(tool, member.first) != nullptr) continue;
    Names names;
    for (const Parameter& parameter : tool.parameters) names.emplace_back(parameter.name);
    return Invalid(Concat("there is no argument ", Quoted(member.first),
                          names.empty() ? "; it takes none" : Suggest(member.first, names)));
  }
  return {};
}

}  // namespace stockade
