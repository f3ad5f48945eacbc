// The tools that `stockade mcp` offers, as a client sees them.
#ifndef STOCKADE_SERVE_MCP_TOOLS_H_
#define STOCKADE_SERVE_MCP_TOOLS_H_

#include <string_view>

#include "base/json.h"
#include "base/result.h"
#include "sandbox/sandbox.h"

namespace stockade {

// `prompt` is the sandbox's, for Python.
Json::Array ListMcpTools(const Sandbox& sandbox, std::string_view prompt);

// Checks a call's arguments against the tool's schema, and adds the defaults. Fails with kInvalid.
Result<Json> CheckMcpArguments(const Json& tool, Json arguments);

}  // namespace stockade

#endif  // STOCKADE_SERVE_MCP_TOOLS_H_
