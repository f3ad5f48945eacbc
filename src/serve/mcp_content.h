// The results of `stockade mcp`'s tools, written for a model to read.
#ifndef STOCKADE_SERVE_MCP_CONTENT_H_
#define STOCKADE_SERVE_MCP_CONTENT_H_

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"
#include "base/result.h"
#include "sandbox/run_report.h"

namespace stockade {

// Its Base64 stays under the 5 MB that models take.
constexpr size_t kMaxImageSize = 3'700'000;

// By its first bytes, since a model's API refuses a whole conversation over one mislabelled image.
std::optional<std::string_view> ImageType(std::string_view bytes);

Json TextResult(const Result<std::string>& text);
Json ImageResult(std::string_view type, std::string_view bytes);
// The value is cut at `limit`.
Json RunResult(const RunReport& report, size_t limit);

}  // namespace stockade

#endif  // STOCKADE_SERVE_MCP_CONTENT_H_
