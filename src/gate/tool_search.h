// With many tools, a prompt only names them, and the model looks up the signatures that it needs.
#ifndef STOCKADE_GATE_TOOL_SEARCH_H_
#define STOCKADE_GATE_TOOL_SEARCH_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "base/json.h"
#include "gate/toolset.h"

namespace stockade {

// A toolset gains this tool if it allows more than kMaxDeclaredTools, unless the name is taken.
constexpr std::string_view kSearchTool = "search_tools";
constexpr size_t kMaxDeclaredTools = 30;

// As in docs/protocols.md.
Json DescribeSearchTool();

// The declarations of the allowed tools that fit the query's words best.
std::string SearchTools(const Toolset& toolset, std::string_view query, std::string_view language);

}  // namespace stockade

#endif  // STOCKADE_GATE_TOOL_SEARCH_H_
