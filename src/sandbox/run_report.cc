#include "sandbox/run_report.h"

#include <array>
#include <utility>

#include "base/base64.h"
#include "base/text.h"

namespace stockade {
namespace {

struct StatusFacts {
  std::string_view name;
  int exit_code;
};

StatusFacts FactsOf(RunStatus status) {
  constexpr std::array<StatusFacts, 7> kInOrder = {{{"error", 1},
                                                    {"ok", 0},
                                                    {"denied", 126},
                                                    {"timeout", 124},
                                                    {"limit", 137},
                                                    {"killed", 137},
                                                    {"cancelled", 130}}};
  return kInOrder.at(static_cast<size_t>(status));
}

Json Bytes(std::string_view bytes) {
  return Json::Object{{"$type", "bytes"}, {"value", EncodeBase64(bytes)}};
}

// The text always, and the bytes too where the text does not hold them exactly.
void SetOutput(Json& result, std::string_view name, const std::string& bytes) {
  result.Set(name, bytes);
  if (!IsUtf8(bytes)) result.Set(Concat(name, "_bytes"), Bytes(bytes));
}

}  // namespace

std::string_view NameOf(RunStatus status) { return FactsOf(status).name; }

Json RunError::ToJson() const {
  return Json::Object{{"type", type}, {"message", message}, {"traceback", traceback}};
}

Json Display::ToJson() const {
  const bool text = mime.starts_with("text/") || mime.ends_with("json") || mime.ends_with("+xml");
  return Json::Object{{"mime", mime}, {"data", text && IsUtf8(data) ? Json(data) : Bytes(data)}};
}

Json Usage::ToJson() const {
  return Json::Object{{"wall_ms", wall_ms},
                      {"cpu_ms", cpu_ms},
                      {"peak_memory_bytes", peak_memory_bytes},
                      {"syscalls", syscalls},
                      {"figures", figures.ToJson()}};
}

void RunReport::Fail(RunStatus failed, RunError why) {
  status = failed;
  exit_code = FactsOf(failed).exit_code;
  error = std::move(why);
  value = nullptr;
}

void RunReport::AddDenial(Denial denial) {
  denial_bytes += denial.target.size() + denial.message.size();
  if (denials.size() < kMaxListed && denial_bytes <= kMaxDenialBytes) {
    denials.push_back(std::move(denial));
  } else {
    ++unlisted;
  }
}

void RunReport::AddFile(std::string path) {
  if (files.size() < kMaxListed) {
    files.insert(std::move(path));
  } else if (!files.contains(path)) {
    ++unlisted;
  }
}

void RunReport::AddDisplay(Display display) {
  if (displays.size() < kMaxDisplays && display_bytes + display.data.size() <= kMaxDisplayBytes) {
    display_bytes += display.data.size();
    displays.push_back(std::move(display));
  } else {
    ++unlisted;
  }
}

void RunReport::MoveFiles(const std::string& from, const std::string& to) {
  const auto first = files.lower_bound(from + '/');
  const auto last = files.lower_bound(from + static_cast<char>('/' + 1));
  const std::vector<std::string> moved(first, last);
  files.erase(first, last);
  for (const std::string& path : moved) files.insert(to + path.substr(from.size()));
}

void RunReport::Redact(const Redactor& redactor) {
  if (redactor.empty()) return;
  const auto hide = [&redactor](auto&... texts) {
    ((texts = redactor.Redact(std::move(texts))), ...);
  };
  value = redactor.RedactJson(std::move(value));
  if (error) hide(error->type, error->message, error->traceback);
  for (Denial& denial : denials) hide(denial.target, denial.message);
  for (Display& display : displays) hide(display.mime, display.data);
  for (std::string& name : left_behind) hide(name);
  for (ToolCallSummary& call : tool_calls) {
    hide(call.tool);
    call.arguments = redactor.RedactJson(std::move(call.arguments));
  }
  for (const std::string& path : std::exchange(files, {})) files.insert(redactor.Redact(path));
}

Json RunReport::ToJson() const {
  Json::Array denied;
  for (const Denial& denial : denials) denied.push_back(denial.ToJson());
  Json::Array calls;
  for (const auto& [tool, arguments, outcome] : tool_calls) {
    calls.emplace_back(
        Json::Object{{"tool", tool}, {"arguments", arguments}, {"outcome", outcome}});
  }

  Json::Array shown;
  for (const Display& display : displays) shown.push_back(display.ToJson());

  Json result;
  result.Set("status", NameOf(status));
  result.Set("ok", status == RunStatus::kOk);
  result.Set("value", value);
  SetOutput(result, "stdout", stdout_bytes);
  SetOutput(result, "stderr", stderr_bytes);
  result.Set("dropped_bytes", dropped_bytes);
  result.Set("exit_code", exit_code);
  result.Set("error", error ? error->ToJson() : Json());
  result.Set("denials", std::move(denied));
  result.Set("tool_calls", std::move(calls));
  result.Set("files", Json::Array(files.begin(), files.end()));
  if (unlisted > 0) result.Set("unlisted", unlisted);
  result.Set("displays", std::move(shown));
  result.Set("tier", NameOf(tier));
  result.Set("usage", usage.ToJson());
  result.Set("state_lost", state_lost);
  result.Set("left_behind", Json::Array(left_behind.begin(), left_behind.end()));
  return result;
}

}  // namespace stockade
