#include "gate/schema.h"

#include <algorithm>

#include "base/text.h"
#include "policy/spelling.h"

namespace stockade {
namespace {

SchemaNodes Reach(const SchemaNode* start, bool through_alternatives) {
  SchemaNodes found = {start};
  std::set<const SchemaNode*> seen = {start};
  const auto add = [&found, &seen](const SchemaNodes& nodes) {
    for (const SchemaNode* node : nodes) {
      if (seen.insert(node).second) found.push_back(node);
    }
  };
  for (size_t next = 0; next < found.size();) {
    const SchemaNode& node = *found[next++];
    add(node.all_of);
    if (!through_alternatives) continue;
    add(node.any_of);
    add(node.one_of);
  }
  return found;
}

bool LeavesItemsOpen(const SchemaNode& node) {
  const auto is_list = [](std::string_view type) {
    return type == "array" || type == "tuple" || type == "set" || type == "frozenset";
  };
  return node.items == nullptr && !node.never &&
         (node.types.empty() ? !node.IsCompound() : std::ranges::any_of(node.types, is_list));
}

// Where one step of a path leads from some nodes.
struct Step {
  std::set<const SchemaNode*> nodes;
  bool open = false;  // To a value that the schema does not describe.
  std::set<std::string_view> names;

  void ToItems(const SchemaNode& from) {
    if (from.items != nullptr) nodes.insert(from.items);
    nodes.insert(from.prefix_items.begin(), from.prefix_items.end());
    open = open || LeavesItemsOpen(from);
  }

  void ToField(const SchemaNode& from, const std::string& name) {
    for (const auto& property : from.properties) names.insert(property.first);
    if (const auto found = from.property_index.find(name); found != from.property_index.end()) {
      nodes.insert(found->second);
    } else {
      open = open || from.IsOpen();
    }
  }
};

}  // namespace

bool SchemaNode::HasType(std::string_view type) const {
  return std::ranges::find(types, type) != types.end();
}

bool SchemaNode::IsOpen() const {
  if (!pattern_properties.empty()) return true;
  if (other_properties != nullptr) return !other_properties->never;
  return !never && !lists_properties && !IsCompound() && !choices &&
         (types.empty() || HasType("object") || HasType("dict"));
}

SchemaNodes SchemaNode::Always() const { return Reach(this, false); }
SchemaNodes SchemaNode::Possibly() const { return Reach(this, true); }

Status Schema::CheckPath(const ArgumentPath& path) const {
  std::set<const SchemaNode*> nodes = {&root()};
  std::string reached;
  for (const std::optional<std::string>& name : path) {
    Step step;
    bool is_list = false;
    for (const SchemaNode* node : nodes) {
      for (const SchemaNode* part : node->Possibly()) {
        is_list = is_list || part->HasType("array");
        name ? step.ToField(*part, *name) : step.ToItems(*part);
      }
    }
    if (step.open) return {};
    if (step.nodes.empty()) {
      if (!name) return Failure{ErrorCode::kPolicy, Concat("takes no list as ", reached)};
      return Failure{
          ErrorCode::kPolicy,
          Concat("has no argument ", Quoted(*name), reached.empty() ? "" : " in ", reached,
                 is_list ? "; reach the items of a list with { each = … }"
                         : Suggest(*name, {step.names.begin(), step.names.end()}))};
    }
    nodes = std::move(step.nodes);
    reached += name ? Concat(reached.empty() ? "" : ".", EscapeForTerminal(*name)) : "[]";
  }
  return {};
}

}  // namespace stockade
