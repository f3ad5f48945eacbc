#ifndef STOCKADE_TESTS_UNIT_GATE_GATE_FIXTURE_H_
#define STOCKADE_TESTS_UNIT_GATE_GATE_FIXTURE_H_

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.h"
#include "gate/gate.h"
#include "policy/parsing.h"

namespace stockade {

constexpr std::string_view kTools = R"([
  {"name": "pay", "description": "Send money.", "returns": {"type": "boolean"},
   "parameters": {"type": "object", "required": ["amount"], "properties": {
     "amount": {}, "currency": {"type": "string", "default": "USD"}}}},
  {"name": "mail.read", "parameters": {"properties": {}}},
  {"name": "mail.send", "parameters": {"properties": {"to": {"type": "string"}}}}])";

class TestClock final : public Clock {
 public:
  Instant Now() const override { return Instant(elapsed); }
  WallTime WallNow() const override { return WallTime(elapsed); }

  Duration elapsed{};
};

// "granted ARGUMENTS", "pending ARGUMENTS" or "denied RULE: MESSAGE".
inline std::string Summary(const Decision& decision) {
  if (const auto* grant = std::get_if<Grant>(&decision)) return "granted " + grant->arguments();
  if (const auto* call = std::get_if<PendingCall>(&decision)) return "pending " + call->arguments();
  return Concat("denied ", std::get<Denial>(decision).rule, ": ",
                std::get<Denial>(decision).message);
}

// One sandbox's gate, with all that it needs.
struct TestGate {
  explicit TestGate(std::string policy, std::string_view tools = kTools,
                    const std::string& log = "")
      : recorder(Must(AuditLog::Open(log)), "box", clock),
        gate(Must(Toolset::Bind(Must(ParseFile(std::move(policy))), Value(tools))), recorder,
             clock) {}

  Decision Admit(std::string_view tool, std::string_view kwargs, std::string_view args = "[]") {
    return Must(gate.Admit(1, tool, Concat("{\"args\":", args, ",\"kwargs\":", kwargs, '}')));
  }
  std::string Call(std::string_view tool, std::string_view kwargs = "{}",
                   std::string_view args = "[]") {
    return Summary(Admit(tool, kwargs, args));
  }
  std::string Pay(std::string_view amount) { return Call("pay", "{}", Concat('[', amount, ']')); }

  Json::Array Records() const { return *Value(recorder.Latest()).array(); }
  std::vector<std::string> Events() const {
    std::vector<std::string> events;
    for (const Json& record : Records()) events.emplace_back(record["event"].StringOr(""));
    return events;
  }

  TestClock clock;
  Recorder recorder;
  Gate gate;
};

}  // namespace stockade

#endif  // STOCKADE_TESTS_UNIT_GATE_GATE_FIXTURE_H_
