#include "serve/mcp_content.h"

#include <ranges>
#include <set>
#include <utility>
#include <vector>

#include "base/base64.h"
#include "base/text.h"
#include "gate/value_form.h"
#include "mcp/tool_values.h"
#include "policy/value.h"
#include "serve/guest_run.h"

namespace stockade {
namespace {

constexpr size_t kMaxNamed = 20;
constexpr size_t kMaxImages = 10;

Json TextItem(std::string text) {
  Json item = Json::Object{{"type", "text"}};
  item.Set("text", std::move(text));
  return item;
}

Json ImageItem(std::string_view type, std::string_view bytes) {
  return Json::Object{{"type", "image"}, {"mimeType", type}, {"data", EncodeBase64(bytes)}};
}

Json ToolResult(Json::Array content, bool failed) {
  Json result = Json::Object{{"isError", failed}};
  result.Set("content", std::move(content));
  return result;
}

// "[LABEL: a, b and 3 more]", or nothing.
template <typename Texts>
std::string Listing(std::string_view label, const Texts& texts) {
  if (texts.empty()) return "";
  Names some(texts.begin(), texts.end());
  some.resize(std::min(some.size(), kMaxNamed));
  const size_t more = texts.size() - some.size();
  return Concat('[', label, ": ", Join(some), more > 0 ? Concat(" and ", more, " more") : "", ']');
}

// Tags stay only where plain JSON would lose something.
std::string ValueText(const Json& raw) {
  std::string text = raw.Dump();
  Result<Json> value = Json::Parse(text);
  if (value.ok() && TagOf(*value) == "opaque") return std::string((*value)["value"].StringOr(""));
  if (!value.ok() || !CheckValueForm(*value).ok()) return text;
  const Result<Json> plain = mcp::ToPlain(*std::move(value));
  return plain.ok() ? plain->Dump() : text;
}

std::string RunText(const RunReport& report, size_t limit, const Names& unshown) {
  const std::string failure = FailureText(report);
  std::set<std::string_view> denials;
  for (const Denial& denial : report.denials) denials.insert(denial.message);
  // The one that ended the run is among the last few, and each costs a search.
  for (const Denial& denial : report.denials | std::views::reverse | std::views::take(32)) {
    if (Contains(failure, denial.message)) denials.erase(denial.message);
  }
  std::set<std::string_view> unfinished;
  for (const ToolCallSummary& call : report.tool_calls) {
    if (call.outcome == "unknown") unfinished.insert(call.tool);
  }
  const std::vector<std::string> parts = {
      report.stdout_bytes,
      report.stderr_bytes,
      report.value.is_null() ? "" : Abbreviate(ValueText(report.value), limit),
      report.dropped_bytes > 0
          ? Concat('[', report.dropped_bytes, " bytes of output were left out]")
          : "",
      Listing("files written", report.files),
      Listing("displays that cannot be shown", unshown),
      Listing("denied", denials),
      failure,
      Listing("calls that had not ended, and may still take effect", unfinished),
      report.state_lost ? "[the interpreter was restarted: earlier variables are gone]" : "",
      Listing(Concat("the sandbox moved to the ", NameOf(report.tier), " tier without"),
              report.left_behind)};
  Names lines;
  for (std::string_view part : parts) {
    if (part.ends_with('\n')) part.remove_suffix(1);
    if (!part.empty()) lines.push_back(part);
  }
  return Join(lines, "\n");
}

}  // namespace

std::optional<std::string_view> ImageType(std::string_view bytes) {
  if (bytes.starts_with("\x89PNG\r\n\x1a\n")) return "image/png";
  if (bytes.starts_with("\xff\xd8\xff")) return "image/jpeg";
  if (bytes.starts_with("GIF87a") || bytes.starts_with("GIF89a")) return "image/gif";
  if (bytes.size() > 12 && bytes.starts_with("RIFF") && bytes.substr(8, 4) == "WEBP") {
    return "image/webp";
  }
  return std::nullopt;
}

Json TextResult(const Result<std::string>& text) {
  return ToolResult({TextItem(text.ok() ? *text : text.failure().message)}, !text.ok());
}

Json ImageResult(std::string_view type, std::string_view bytes) {
  return ToolResult({ImageItem(type, bytes)}, false);
}

Json RunResult(const RunReport& report, size_t limit) {
  Json::Array content;
  Names unshown;
  for (const auto& [mime, data] : report.displays) {
    const auto type = ImageType(data);
    if (type && data.size() <= kMaxImageSize && content.size() < kMaxImages) {
      content.push_back(ImageItem(*type, data));
    } else {
      unshown.push_back(mime);
    }
  }
  std::string text = RunText(report, limit, unshown);
  if (text.empty() && content.empty()) text = "[no output]";
  if (!text.empty()) content.insert(content.begin(), TextItem(std::move(text)));
  return ToolResult(std::move(content), report.status != RunStatus::kOk);
}

}  // namespace stockade
