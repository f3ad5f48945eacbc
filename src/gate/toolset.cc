#include "gate/toolset.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "gate/guest_names.h"
#include "gate/tool.h"
#include "gate/tool_search.h"
#include "policy/spelling.h"

namespace stockade {
namespace {

Failure Invalid(std::string message) { return {ErrorCode::kPolicy, std::move(message)}; }

void ListParameters(Tool& tool) {
  std::set<std::string_view> required;
  for (const SchemaNode* part : tool.schema.root().Always()) {
    required.insert(part->required.begin(), part->required.end());
  }
  std::set<std::string_view> seen;
  bool open = false;
  for (const SchemaNode* part : tool.schema.root().Possibly()) {
    open = open || part->IsOpen();
    for (const auto& [name, schema] : part->properties) {
      if (seen.insert(name).second)
        tool.parameters.push_back({name, schema, required.contains(name)});
    }
  }
  tool.takes_other_names = open || !std::ranges::includes(seen, required);
}

Result<Tool> ReadTool(const Json& from) {
  Tool tool{.name = std::string(from["name"].StringOr("")),
            .description = std::string(from["description"].StringOr(""))};
  Result<Schema> schema = Schema::Compile(from["parameters"]);
  if (schema.ok() && !schema->root().types.empty() && !schema->root().HasType("object")) {
    schema = Invalid("it must describe an object, with a property for each argument");
  }
  if (!schema.ok()) {
    return Invalid(Concat("the schema of the tool ", Quoted(tool.name),
                          " cannot be used: ", schema.failure().message));
  }
  tool.schema = *std::move(schema);
  // Nothing is checked against the result's schema, so a faulty one only costs the prompt a type.
  Result<Schema> returns = Schema::Compile(from["returns"]);
  STOCKADE_TRY(tool.returns, returns.ok() ? std::move(returns) : Schema::Compile(Json()));
  ListParameters(tool);
  return tool;
}

Status CheckArgument(const Tool& tool, const ArgumentRef& argument, const Constraint* constraint) {
  const ArgumentPath start(argument.path.begin(), argument.path.end());
  std::vector<ArgumentPath> paths = {start};
  if (constraint != nullptr) constraint->ListPaths(start, paths);
  for (const ArgumentPath& path : paths) {
    const Status exists = tool.schema.CheckPath(path);
    if (exists.ok()) continue;
    return Invalid(
        Concat(argument.where, ": the tool ", Quoted(tool.name), ' ', exists.failure().message));
  }
  return {};
}

// Skipping a glob's condition for a tool that calls the argument something else would be a hole.
Status CheckArguments(const Tool& tool, const ToolRule& rule) {
  for (const auto* conditions : {&rule.arguments, &rule.ask_when}) {
    for (const auto& [argument, constraint] : *conditions) {
      STOCKADE_CHECK(CheckArgument(tool, argument, constraint.get()));
    }
  }
  for (const TotalLimit& total : rule.totals) {
    STOCKADE_CHECK(CheckArgument(tool, total.argument, nullptr));
  }
  return {};
}

Status Attach(const std::shared_ptr<const ToolRule>& rule, const Names& names,
              std::vector<Tool>& tools, bool is_outer) {
  bool needs_a_tool = !is_outer && !rule->optional && !rule->IsGlob();
  for (Tool& tool : tools) {
    if (!rule->Matches(tool.name)) continue;
    STOCKADE_CHECK(CheckArguments(tool, *rule));
    tool.rules.push_back(rule);
    if (is_outer) ++tool.outer_rules;
    needs_a_tool = false;
  }
  if (!needs_a_tool) return {};
  return Invalid(Concat(rule->where, ": there is no tool ", Quoted(rule->pattern),
                        names.empty() ? ", as none was passed in" : Suggest(rule->pattern, names),
                        " (If it may be absent, add optional = true.)"));
}

// An operator's rules are for whatever tools its clients may bring, so none has to match.
Status ApplyRules(const Policy& policy, const Names& names, std::vector<Tool>& tools) {
  const bool has_outer = policy.outer && policy.outer->tools.stated;
  if (has_outer) {
    for (const auto& rule : policy.outer->tools.value) {
      STOCKADE_CHECK(Attach(rule, names, tools, /*is_outer=*/true));
    }
  }
  for (const auto& rule : policy.tools.value) {
    STOCKADE_CHECK(Attach(rule, names, tools, /*is_outer=*/false));
  }
  for (Tool& tool : tools) {
    tool.allowed =
        (!has_outer || tool.outer_rules > 0) &&
        (!policy.tools.stated || tool.rules.size() > tool.outer_rules) &&
        std::ranges::none_of(tool.rules, [](const auto& rule) { return rule->max_calls == 0; });
  }
  return {};
}

bool NeedsSearch(const std::vector<Tool>& tools, Names names) {
  names.push_back(kSearchTool);
  return std::cmp_greater(std::ranges::count_if(tools, &Tool::allowed), kMaxDeclaredTools) &&
         CheckToolNames(names).ok();
}

}  // namespace

Toolset::Toolset() = default;
Toolset::~Toolset() = default;

Result<std::shared_ptr<const Toolset>> Toolset::Bind(const Policy& policy, const Json& tools) {
  static const Json::Array kNone;
  const Json::Array* given = tools.is_null() ? &kNone : tools.array();
  if (given == nullptr) return Invalid("the tools must be an array");
  if (given->size() > kMaxTools) {
    return Invalid(Concat("there are ", given->size(), " tools; the limit is ", kMaxTools));
  }
  Names names;
  for (const Json& tool : *given) names.push_back(tool["name"].StringOr(""));
  STOCKADE_CHECK(CheckToolNames(names));

  auto set = std::make_shared<Toolset>();
  for (const Json& tool : *given) {
    STOCKADE_TRY(set->tools_.emplace_back(), ReadTool(tool));
  }
  STOCKADE_CHECK(ApplyRules(policy, names, set->tools_));
  set->descriptions_ = tools.is_null() ? "[]" : tools.Dump();
  set->searchable_ = NeedsSearch(set->tools_, names);
  if (set->searchable_) {  // After the rules, so that no glob applies to it.
    const Json search = DescribeSearchTool();
    STOCKADE_TRY(set->tools_.emplace_back(), ReadTool(search));
    set->tools_.back().allowed = true;
    names.push_back(kSearchTool);
    set->descriptions_.insert(set->descriptions_.size() - 1, ',' + search.Dump());
  }
  for (const Tool& tool : set->tools_) set->by_name_.push_back(&tool);
  std::ranges::sort(set->by_name_, {}, &Tool::name);
  set->names_ = Json::Array(names.begin(), names.end());
  return set;
}

bool Toolset::empty() const { return tools_.empty(); }

const Tool* Toolset::Find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(
      by_name_, name, {}, [](const Tool* tool) { return std::string_view(tool->name); });
  return found != by_name_.end() && (*found)->name == name ? *found : nullptr;
}

}  // namespace stockade
