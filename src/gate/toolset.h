#ifndef STOCKADE_GATE_TOOLSET_H_
#define STOCKADE_GATE_TOOLSET_H_

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/result.h"
#include "policy/policy.h"

namespace stockade {

struct Tool;  // In gate/tool.h.

// An owner's tools, each with the rules that match it. Immutable, and shared by sandboxes.
class Toolset {
 public:
  static constexpr size_t kMaxTools = 1000;

  // `tools` is the array of docs/protocols.md, or null. Fails with kPolicy if a tool is malformed,
  // if names collide, or if a rule names a tool or an argument that does not exist.
  static Result<std::shared_ptr<const Toolset>> Bind(const Policy& policy, const Json& tools);

  Toolset();
  ~Toolset();

  // For the Setup message: an array of all names, and the text of an array of their descriptions.
  // Tools that the policy denies outright are among them, so that calling one gives a denial.
  const Json& names() const { return names_; }
  const std::string& descriptions() const { return descriptions_; }
  bool empty() const;
  // Whether it has the tool of gate/tool_search.h, which the sandbox answers itself.
  bool searchable() const { return searchable_; }

  const std::vector<Tool>& tools() const { return tools_; }
  const Tool* Find(std::string_view name) const;

 private:
  std::vector<Tool> tools_;
  std::vector<const Tool*> by_name_;
  Json names_;
  std::string descriptions_;
  bool searchable_ = false;
};

}  // namespace stockade

#endif  // STOCKADE_GATE_TOOLSET_H_
