#include "serve/call_text.h"

#include <algorithm>
#include <vector>

#include "base/json.h"
#include "base/text.h"

namespace stockade {
namespace {

constexpr size_t kSeenAtAGlance = 200;
constexpr size_t kMaxText = 2000;
constexpr size_t kMaxShown = size_t{16} << 10U;

// At every level. `is_cut` is set if anything is left out.
std::string Condense(const Json& value, bool& is_cut) {
  std::vector<std::string> parts;
  if (const Json::Array* items = value.array()) {
    for (const Json& item : *items) parts.push_back(Condense(item, is_cut));
  } else if (const Json::Object* members = value.object()) {
    for (const auto& [key, inner] : *members) {
      parts.push_back(Concat(Condense(key, is_cut), ':', Condense(inner, is_cut)));
    }
    std::ranges::stable_sort(parts, {}, &std::string::size);
  } else if (value.StringOr("").size() > kMaxText) {
    is_cut = true;
    return Json(Abbreviate(*value.string(), kMaxText)).Dump();
  } else {
    return value.Dump();
  }
  const std::string text = Join(parts, ",");
  is_cut = is_cut || text.size() > kMaxShown;
  const bool listed = value.array() != nullptr;
  return Concat(listed ? '[' : '{', Abbreviate(text, kMaxShown), listed ? ']' : '}');
}

}  // namespace

std::string ShowCall(const ToolRequest& request) {
  std::string arguments(request.arguments.substr(0, kSeenAtAGlance));
  bool is_cut = false;
  if (request.arguments.size() > kSeenAtAGlance) {
    const Result<Json> parsed = Json::Parse(request.arguments);
    is_cut = !parsed.ok();
    if (parsed.ok()) arguments = Condense(*parsed, is_cut);
  }
  const std::string warning =
      is_cut ? Concat("(only a part of ", request.arguments.size(), " bytes is shown) ") : "";
  return EscapeForTerminal(Concat(request.tool, ' ', warning, arguments));
}

}  // namespace stockade
