#include "server/e2b/results.h"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "base/base64.h"
#include "base/text.h"
#include "gate/value_form.h"
#include "mcp/tool_values.h"
#include "policy/value.h"
#include "serve/guest_run.h"
#include "server/e2b/python_text.h"

namespace stockade::server::e2b {
namespace {

constexpr size_t kMaxCutLine = 64 << 10;

// Python's client splits at Unicode's other line ends too.
std::string Line(const Json& fields) {
  constexpr auto kLineEnds = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"\xc2\x85", "\\u0085"}, {"\xe2\x80\xa8", "\\u2028"}, {"\xe2\x80\xa9", "\\u2029"}});
  const std::string text = fields.Dump();
  std::string line;
  for (std::string_view rest = text; !rest.empty();) {
    const auto* end = std::ranges::find_if(
        kLineEnds, [rest](const auto& one) { return rest.starts_with(one.first); });
    line += end == kLineEnds.end() ? rest.substr(0, 1) : end->second;
    rest.remove_prefix(end == kLineEnds.end() ? 1 : end->first.size());
  }
  return line + '\n';
}

std::string OutputLine(OutputStream stream, std::string_view text) {
  if (text.empty()) return "";
  const Duration now = std::chrono::system_clock::now().time_since_epoch();
  return Line(Json::Object{{"type", stream == OutputStream::kStdout ? "stdout" : "stderr"},
                           {"text", text},
                           {"timestamp", now.count()}});
}

void AddDisplay(const Display& display, Json& result) {
  constexpr auto kNames =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"image/png", "png"},
                                                                    {"image/jpeg", "jpeg"},
                                                                    {"application/pdf", "pdf"},
                                                                    {"image/svg+xml", "svg"},
                                                                    {"text/html", "html"},
                                                                    {"text/markdown", "markdown"},
                                                                    {"text/latex", "latex"},
                                                                    {"text/plain", "text"}});
  const bool is_text = display.mime.starts_with("text/") || display.mime.ends_with("+xml");
  const Json data = is_text ? display.data : EncodeBase64(display.data);
  const auto* known =
      std::ranges::find(kNames, display.mime, [](const auto& one) { return one.first; });
  if (known != kNames.end()) return result.Set(known->second, data);
  Result<Json> parsed = display.mime == "application/json" ? Json::Parse(display.data) : Failure();
  result.Set(parsed.ok() ? "json" : "extra",
             parsed.ok() ? *std::move(parsed) : Json::Object{{display.mime, data}});
}

void AddValue(const Json& raw, Language language, Json& result) {
  const std::string text = raw.Dump();
  Result<Json> value = Json::Parse(text);
  result.Set("is_main_result", true);
  if (!value.ok()) return result.Set("text", text);
  const bool is_simple = value->string() != nullptr || !TagOf(*value).empty();
  std::string shown = language == Language::kPython || is_simple ? PythonText(*value) : text;
  // E2B takes a string's quotes off, and leaves its escapes.
  if (value->string() != nullptr) shown = shown.substr(1, shown.size() - 2);
  result.Set("text", std::move(shown));
  if ((value->array() == nullptr && FieldsOf(*value) == nullptr) || !CheckValueForm(*value).ok())
    return;
  if (Result<Json> plain = mcp::ToPlain(*std::move(value)); plain.ok())
    result.Set("json", *std::move(plain));
}

}  // namespace

std::string ResultLines::Start(int64_t count) {
  return Line(Json::Object{{"type", "number_of_executions"}, {"execution_count", count}});
}

std::string ResultLines::Output(OutputStream stream, std::string_view bytes) {
  std::string& cut = cut_.at(static_cast<size_t>(stream));
  std::string text = std::exchange(cut, {}).append(bytes);
  const size_t in_last_line = bytes.find_last_of("\r\n") == std::string_view::npos
                                  ? text.size()
                                  : text.size() - text.find_last_of("\r\n") - 1;
  if (in_last_line < kMaxCutLine) cut = text.substr(text.size() - in_last_line);
  // Of a longer one, only a character that is cut waits.
  for (size_t size = 1; size < 4 && in_last_line >= kMaxCutLine; ++size) {
    const std::string_view end = std::string_view(text).substr(text.size() - size);
    if (static_cast<unsigned char>(end.front()) < 0xc0) continue;  // It starts no long character.
    if (Utf8CharacterSize(end) == 0) cut = end;
    break;
  }
  text.resize(text.size() - cut.size());
  return OutputLine(stream, text);
}

std::string ResultLines::Ending(const Execution& execution) {
  const auto& [report, language] = execution;
  std::string lines =
      OutputLine(OutputStream::kStdout, cut_[0]) + OutputLine(OutputStream::kStderr, cut_[1]);
  if (report.dropped_bytes > 0) {
    lines += OutputLine(OutputStream::kStderr,
                        Concat('[', report.dropped_bytes, " bytes of output were left out]\n"));
  }
  const Json blank = Json::Object{{"type", "result"}, {"is_main_result", false}};
  std::vector<Json> results;
  for (const Display& display : report.displays) AddDisplay(display, results.emplace_back(blank));
  if (!report.value.is_null()) {
    // A table comes as a display and as a value, which E2B tells as one result.
    const bool was_shown = !results.empty() && results.back().Find("html") != nullptr &&
                           report.value.Dump().starts_with(R"({"$type":"opaque")");
    AddValue(report.value, language, was_shown ? results.back() : results.emplace_back(blank));
  }
  for (const Json& result : results) lines += Line(result);
  if (report.error) {
    lines += Line(Json::Object{{"type", "error"},
                               {"name", report.error->type},
                               {"value", report.error->message},
                               {"traceback", FailureText(report)}});
  }
  return lines;
}

}  // namespace stockade::server::e2b
