// The file tools of `stockade mcp`. Each takes arguments that fit its schema, and gives a tool's
// result. The sandbox must outlive the tasks.
#ifndef STOCKADE_SERVE_MCP_FILES_H_
#define STOCKADE_SERVE_MCP_FILES_H_

#include "base/json.h"
#include "base/task.h"
#include "sandbox/sandbox.h"

namespace stockade {

Task<Result<Json>> ReadFileTool(Sandbox& sandbox, Json arguments);
Task<Result<Json>> WriteFileTool(Sandbox& sandbox, Json arguments);
Task<Result<Json>> ListFilesTool(Sandbox& sandbox, Json arguments);

}  // namespace stockade

#endif  // STOCKADE_SERVE_MCP_FILES_H_
