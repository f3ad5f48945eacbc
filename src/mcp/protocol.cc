#include "mcp/protocol.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "base/units.h"

namespace stockade::mcp {
namespace {

constexpr size_t kKeptOfLongLine = 256;  // At each end.

Json Envelope(Json::Object members) {
  members.emplace(members.begin(), "jsonrpc", "2.0");
  return members;
}

// The id among some of a message's outermost members, which `members` lists without braces.
Json IdAmong(std::string_view members) {
  const Result<Json> parsed = Json::Parse(Concat('{', members, '}'));
  if (!parsed.ok()) return {};
  const Json& id = (*parsed)["id"];
  return IsId(id) ? id : Json();
}

}  // namespace

Json Identity() { return Json::Object{{"name", "stockade"}, {"version", STOCKADE_VERSION}}; }

Json Request(Json id, std::string_view method, Json params) {
  Json request = Envelope({{"id", std::move(id)}, {"method", method}});
  request.Set("params", std::move(params));
  return request;
}

Json Notification(std::string_view method, Json params) {
  return Envelope({{"method", method}, {"params", std::move(params)}});
}

Json Response(Json id, Json result) {
  Json response = Envelope({{"id", std::move(id)}});
  response.Set("result", std::move(result));
  return response;
}

Json ErrorResponse(Json id, RpcCode code, std::string_view message, Json data) {
  Json error = Json::Object{{"code", static_cast<int>(code)}, {"message", message}};
  if (!data.is_null()) error.Set("data", std::move(data));
  Json response = Envelope({});
  if (!id.is_null()) response.Set("id", std::move(id));
  response.Set("error", std::move(error));
  return response;
}

Result<Json> Line::Parse() const {
  if (!too_long) return Json::Parse(text);
  return Failure{ErrorCode::kInvalid,
                 Concat("a message is limited to ", FormatSize({kMaxMessageSize}))};
}

// Tries each comma near either end as the edge of a run of whole members.
Json Line::GuessId() const {
  const std::string_view all = Trim(text);
  if (!all.starts_with('{')) return {};
  const size_t reach = std::min(all.size(), kKeptOfLongLine);
  for (size_t at = 1; at < reach; ++at) {
    const size_t back = all.size() - at;
    Json id = all[at] == ',' ? IdAmong(all.substr(1, at - 1)) : Json();
    if (id.is_null() && at > 1 && all[back] == ',' && all.ends_with('}')) {
      id = IdAmong(all.substr(back + 1, at - 2));
    }
    if (!id.is_null()) return id;
  }
  return {};
}

std::vector<Line> LineSplitter::Add(std::string_view bytes) {
  std::vector<Line> lines;
  while (!bytes.empty()) {
    const size_t end = std::min(bytes.find('\n'), bytes.size());
    std::string& text = open_.text;
    text += bytes.substr(0, end);
    open_.too_long = open_.too_long || text.size() > kMaxMessageSize;
    if (open_.too_long) {
      text = text.substr(0, kKeptOfLongLine) + text.substr(text.size() - kKeptOfLongLine);
    }
    if (end == bytes.size()) break;
    if (text.ends_with('\r')) text.pop_back();
    lines.push_back(std::exchange(open_, {}));
    bytes.remove_prefix(end + 1);
  }
  return lines;
}

}  // namespace stockade::mcp
