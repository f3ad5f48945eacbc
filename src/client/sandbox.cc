#include "client/session.h"
#include "client/value_codec.h"
#include "stockade/stockade.h"

namespace stockade::v1 {
namespace {

using detail::Decode;
using detail::ParseJson;

std::string Text(const Json& json) { return std::string(json.StringOr("")); }

double Number(const Json& json) {
  return json.real() != nullptr ? *json.real() : static_cast<double>(json.IntegerOr(0));
}

const Json::Array& Items(const Json& json) {
  static const Json::Array kNone;
  return json.array() != nullptr ? *json.array() : kNone;
}

// The bytes stand beside the text only where the text does not hold them exactly.
std::string Output(const Json& text, const Json& bytes) {
  if (bytes.is_null()) return Text(text);
  const Value decoded = Decode(bytes);
  return {reinterpret_cast<const char*>(decoded.as_bytes().data()), decoded.as_bytes().size()};
}

RunResult ResultFrom(const Json& json) {
  const Json& usage = json["usage"];
  RunResult result{.status = Text(json["status"]),
                   .value = Decode(json["value"]),
                   .stdout_bytes = Output(json["stdout"], json["stdout_bytes"]),
                   .stderr_bytes = Output(json["stderr"], json["stderr_bytes"]),
                   .dropped_bytes = json["dropped_bytes"].IntegerOr(0),
                   .exit_code = static_cast<int>(json["exit_code"].IntegerOr(0)),
                   .tier = Text(json["tier"]),
                   .usage = {.wall_ms = Number(usage["wall_ms"]),
                             .cpu_ms = Number(usage["cpu_ms"]),
                             .peak_memory_bytes = usage["peak_memory_bytes"].IntegerOr(0),
                             .syscalls = usage["syscalls"].IntegerOr(0)},
                   .state_lost = json["state_lost"].IsTrue()};
  if (const Json::Object* figures = usage["figures"].object()) {
    for (const auto& [name, figure] : *figures) {
      result.usage.figures[name] = {figure["value"].IntegerOr(0), Text(figure["source"]),
                                    figure["complete"].IsTrue(), figure["trusted"].IsTrue()};
    }
  }
  if (const Json& error = json["error"]; !error.is_null()) {
    result.error = {Text(error["type"]), Text(error["message"]), Text(error["traceback"])};
  }
  for (const Json& denial : Items(json["denials"])) {
    result.denials.push_back({Text(denial["kind"]), Text(denial["target"]), Text(denial["rule"]),
                              Text(denial["message"])});
  }
  for (const Json& call : Items(json["tool_calls"])) {
    result.tool_calls.push_back(
        {Text(call["tool"]), Decode(call["arguments"]), Text(call["outcome"])});
  }
  for (const Json& path : Items(json["files"])) result.files.push_back(Text(path));
  for (const Json& display : Items(json["displays"])) {
    const Json& data = display["data"];
    result.displays.push_back(
        {Text(display["mime"]), data.string() != nullptr ? Text(data) : Output({}, data)});
  }
  for (const Json& name : Items(json["left_behind"])) result.left_behind.push_back(Text(name));
  return result;
}

}  // namespace

Sandbox::Sandbox(const Policy& policy, SandboxOptions options)
    : session_(std::make_shared<detail::Session>(policy.source_, std::move(options))) {}

Sandbox::Sandbox(detail::Session& parent)
    : session_(std::make_shared<detail::Session>(parent.shared_from_this())) {}

Sandbox& Sandbox::operator=(Sandbox&& other) noexcept {
  Sandbox taken(std::move(other));
  session_.swap(taken.session_);
  return *this;
}

Sandbox::~Sandbox() { close(); }

RunResult Sandbox::run(std::string_view code, std::string_view language,
                       const RunOptions& options) {
  return ResultFrom(session().Run(code, language, options));
}

Files Sandbox::files() const { return Files(session().shared_from_this()); }

Sandbox Sandbox::fork() { return Sandbox(session()); }

void Sandbox::cancel() { session().Request("cancel"); }

void Sandbox::reset() { session().Request("reset"); }

void Sandbox::close() {
  if (session_) session_->Close();
}

std::string Sandbox::prompt(std::string_view language) const {
  return session().Request("prompt", Json::Object{{"language", language}}).body;
}

Value Sandbox::budgets() const { return Decode(ParseJson(session().Request("budgets").body)); }

Value Sandbox::events() const { return Decode(ParseJson(session().Request("events").body)); }

detail::Session& Sandbox::session() const {
  if (!session_) throw StockadeError("this sandbox has been moved from");
  return *session_;
}

}  // namespace stockade::v1
