// Over HTTP, the stateless protocol repeats a call's name and some of its arguments as headers.
#ifndef STOCKADE_MCP_MIRRORED_HEADERS_H_
#define STOCKADE_MCP_MIRRORED_HEADERS_H_

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/result.h"
#include "policy/network.h"

namespace stockade::mcp {

struct MirroredArgument {
  std::string header;
  std::vector<std::string> path;
};

// Those that have an "x-mcp-header" in a tool's schema. Fails with kInvalid if one is unusable.
Result<std::vector<MirroredArgument>> FindMirrored(const Json& schema);

// No text can break out of its header: what is not plain travels as Base64.
HttpHeaders MirrorCall(std::string_view tool, const std::vector<MirroredArgument>& mirrored,
                       const Json& arguments);

}  // namespace stockade::mcp

#endif  // STOCKADE_MCP_MIRRORED_HEADERS_H_
