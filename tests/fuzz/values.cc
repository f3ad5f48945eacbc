// A guest's tool call, and then the tools themselves, which a client or an MCP server describes.
#include "base/text.h"
#include "fuzz/fuzzing.h"
#include "gate/gate.h"
#include "gate/prompt.h"
#include "gate/tool_search.h"

namespace stockade {
namespace {

constexpr std::string_view kTools = R"([{"name": "pay", "parameters": {"properties": {
    "amount": {}, "to": {"default": "acct_1"}, "paths": {}, "options": {}}}}])";
constexpr std::string_view kRules = R"([tools.pay]
total = { amount = 2500 }
[tools.pay.arguments]
amount = ">0, <=1000"
to = { matches = "acct_[0-9]+", not_in = ["acct_13"] }
paths = { any_of = [{ equals = "all" }, { each = { under = "/docs" }, max_length = 3 }] })";

void TryJson(std::string_view text) {
  const Result<Json> value = Json::Parse(text);
  if (!value.ok()) return;
  Require(Json::Check(std::string(text)).ok(), "what parses is well-formed");
  Require(Value(value->Dump()) == *value, "a value is written as it was read");
}

// The arguments that the tool would get.
std::optional<Json> Admit(std::shared_ptr<const Toolset> tools, std::string_view call) {
  const Clock clock;
  Recorder recorder(Must(AuditLog::Open("")), "box", clock);
  Gate gate(std::move(tools), recorder, clock);
  const Decision decision = Must(gate.Admit(1, "pay", call));
  Require(Json::Check(recorder.Latest()).ok(), "the log is JSON");
  const auto* grant = std::get_if<Grant>(&decision);
  return grant != nullptr ? std::optional(Value(grant->arguments())) : std::nullopt;
}

void TryRules(std::string_view call) {
  static const auto kBound =
      Must(Toolset::Bind(Must(ParseFile(std::string(kRules))), Value(kTools)));
  const std::optional<Json> arguments = Admit(kBound, call);
  if (!arguments) return;
  const Json& amount = (*arguments)["amount"];
  if (amount.object() == nullptr) {
    const double number =
        amount.real() != nullptr ? *amount.real() : static_cast<double>(amount.IntegerOr(0));
    Require(number > 0 && number <= 1000, "a granted amount is within the rule");
  }
  const std::string_view to = (*arguments)["to"].StringOr("");
  Require(to.starts_with("acct_") && to != "acct_13", "a granted payee is within the rule");
}

void TrySchemas(std::string_view described, std::string_view call) {
  const Result<Json> list = Json::Parse(described);
  if (!list.ok()) return;
  const auto tools = Toolset::Bind({}, *list);
  if (!tools.ok()) return;
  for (const std::string_view language : {"python", "javascript", "shell"}) {
    Require(IsUtf8(Prompt({}, **tools, language)), "a prompt is text");
  }
  SearchTools(**tools, "pay", "python");
  Admit(*tools, call);
}

}  // namespace

void Try(std::string_view input) {
  const auto [call, tools] = PartsOf<2>(input);
  TryJson(call);
  TryRules(call);
  TrySchemas(tools, call);
}

}  // namespace stockade
