// Between MCP's plain JSON and the tagged values of docs/values.md.
#ifndef STOCKADE_MCP_TOOL_VALUES_H_
#define STOCKADE_MCP_TOOL_VALUES_H_

#include "base/json.h"
#include "base/result.h"

namespace stockade::mcp {

// For arguments that the gate has checked. Fails with kInvalid for a value that JSON has no exact
// form of, since a server must get what the rules judged.
Result<Json> ToPlain(Json value);

// Nothing that a server sends can pass for a tag.
Json FromPlain(Json value);

// A structured result must be an object, so servers wrap any other as {"result": …}.
bool WrapsResult(const Json& output_schema);
// The schema of what ValueOfResult gives.
Json SchemaOfValue(const Json& output_schema);
// The value of a `tools/call` result, or a failure (kInvalid) with the tool's own message.
Result<Json> ValueOfResult(Json result, bool wrapped);

}  // namespace stockade::mcp

#endif  // STOCKADE_MCP_TOOL_VALUES_H_
