#include "gate/gate.h"

#include <gmock/gmock.h>

#include "gate/gate_fixture.h"
#include "gate/sha256.h"

namespace stockade {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

auto Granted() { return StartsWith("granted"); }
auto Pending() { return StartsWith("pending"); }
auto DeniedBy(std::string_view rule, const std::string& words = "") {
  return AllOf(StartsWith(Concat("denied ", rule, ": ")), HasSubstr(words));
}

PendingCall AskToPay(TestGate& box, int amount) {
  return std::get<PendingCall>(box.Admit("pay", Concat("{\"amount\":", amount, '}')));
}

std::string Resolve(TestGate& box, PendingCall call, Verdict verdict) {
  return Summary(Must(box.gate.Resolve(std::move(call), verdict)));
}

TEST(Gate, AllowsEveryToolUntilThePolicyHasAToolsTable) {
  EXPECT_THAT(TestGate("").Call("mail.read"), Granted());
  EXPECT_THAT(TestGate("[tools]").Call("mail.read"), DeniedBy("tools", "does not allow"));
  TestGate box("[tools.pay]");
  EXPECT_THAT(box.Pay("1"), Granted());
  EXPECT_THAT(box.Call("mail.read"), DeniedBy("tools", "does not allow"));
  EXPECT_THAT(box.Call("PAY"), DeniedBy("tools", "no such tool"));
  EXPECT_TRUE(std::holds_alternative<Denial>(Decision()));
}

TEST(Gate, TellsAModelWhatWouldBeAllowed) {
  TestGate box("[tools.pay]\narguments = { amount = '>0, <=1000' }");
  EXPECT_EQ(box.Pay("1000"), R"(granted {"amount":1000,"currency":"USD"})");
  const Denial denial = std::get<Denial>(box.Admit("pay", R"({"amount": 1001})"));
  EXPECT_EQ(denial.target, "pay");
  EXPECT_EQ(denial.message,
            "pay was denied: amount must be > 0 and <= 1000, but it is 1001 "
            "(rule: tools.pay.arguments.amount)");
  EXPECT_EQ(denial.arguments.Dump(), R"({"amount":1001,"currency":"USD"})");
}

TEST(Gate, ConstraintsCannotBeDodged) {
  TestGate box("[tools.t]\narguments = { n = '<=10' }",
               R"([{"name": "t", "parameters": {"type": "object"}}])");
  EXPECT_THAT(box.Call("t", R"({"n": 10, "other": 99})"), Granted());
  for (const char* kwargs :
       {R"({"n": "5"})", R"({"n": true})", R"({"n": null})", "{}", R"({"N": 5})",
        R"({"n": 5, "N": 99})", R"({"n": {"$type": "float", "value": "nan"}})"}) {
    EXPECT_THAT(box.Call("t", kwargs), DeniedBy("tools.t.arguments.n")) << kwargs;
  }
  EXPECT_THAT(box.Call("t", R"({"n": 5, "\u006e": 99})"), DeniedBy("schema", "appears twice"));
  // The tool gets the value that was judged, not the text that was sent.
  EXPECT_EQ(box.Call("t", R"({"n": 10.00000000000000000001})"), R"(granted {"n":10.0})");
}

TEST(Gate, JudgesDefaults) {
  TestGate box("[tools.pay]\narguments = { currency = ['EUR'] }");
  EXPECT_THAT(box.Pay("1, \"EUR\""), Granted());
  EXPECT_THAT(box.Pay("1"), DeniedBy("tools.pay.arguments.currency", "the string \"USD\""));
}

TEST(Gate, CountsOnlyAdmittedCalls) {
  TestGate box("[tools.pay]\nmax_calls = 2\narguments.amount = '>0'\ntotal.amount = 10");
  EXPECT_THAT(box.Pay("0"), DeniedBy("tools.pay.arguments.amount"));
  EXPECT_THAT(box.Pay("11"), DeniedBy("tools.pay.total.amount", "only 10 is left"));
  EXPECT_THAT(box.Pay("1"), Granted());
  EXPECT_EQ(box.gate.Budgets().Dump(), R"({"pay":{"calls":1,"total":{"amount":9}}})");
  EXPECT_THAT(box.Pay("1"), Granted());
  EXPECT_THAT(box.Pay("1"), DeniedBy("tools.pay.max_calls", "used up"));
}

TEST(Gate, AppliesEveryMatchingRuleAndSharesAGlobsBudget) {
  TestGate box(
      "[tools.'mail.*']\nmax_calls = 3\n[tools.'*.send']\nmax_calls = 1\n"
      "[tools.'*']\n[tools.pay]\nmax_calls = 0");
  EXPECT_THAT(box.Pay("1"), DeniedBy("tools.pay.max_calls"));
  EXPECT_THAT(box.Call("mail.send"), Granted());
  EXPECT_THAT(box.Call("mail.send"), DeniedBy("tools.\"*.send\".max_calls"));
  EXPECT_EQ(box.gate.Budgets().Dump(),
            R"({"pay":{"calls":0},"mail.read":{"calls":2},"mail.send":{"calls":0}})");
  EXPECT_THAT(box.Call("mail.read"), Granted());
  EXPECT_THAT(box.Call("mail.read"), Granted());
  EXPECT_THAT(box.Call("mail.read"), DeniedBy("tools.\"mail.*\".max_calls"));
}

TEST(Gate, TotalsDoNotDrift) {
  TestGate box("tools.pay.total.amount = 0.3");
  for (int i = 0; i < 3; ++i) EXPECT_THAT(box.Pay("0.1"), Granted());
  EXPECT_THAT(box.Pay("5e-324"), DeniedBy("tools.pay.total.amount", "only 0 is left"));
  EXPECT_THAT(box.Pay("0"), Granted());

  // In doubles, 1 added to this sum would vanish.
  TestGate large("tools.pay.total.amount = '100000000000000000001'");
  EXPECT_THAT(large.Pay("1e20"), Granted());
  EXPECT_THAT(large.Pay("1"), Granted());
  EXPECT_THAT(large.Pay("1"), DeniedBy("tools.pay.total.amount"));
}

TEST(Gate, TotalsTakeOnlyAmountsThatCanBeAdded) {
  TestGate box("tools.pay.total.amount = 10");
  for (const char* amount :
       {"-1", "\"1\"", "true", "null", R"({"$type":"float","value":"-inf"})",
        R"({"$type":"decimal","value":"NaN"})", R"({"$type":"decimal","value":"1E-999999999999"})",
        R"({"$type":"decimal","value":"1E+999999999999"})"}) {
    EXPECT_THAT(box.Pay(amount), DeniedBy("tools.pay.total.amount")) << amount;
  }
  EXPECT_THAT(box.Pay(R"({"$type":"decimal","value":"0.25"})"), Granted());
  EXPECT_EQ(box.gate.Budgets().Dump(), R"({"pay":{"total":{"amount":9.75}}})");
}

TEST(Gate, RatesHoldInEveryWindow) {
  TestGate box("tools.pay.rate = '2/min'");
  EXPECT_THAT(box.Pay("1"), Granted());
  box.clock.elapsed = 50s;
  EXPECT_THAT(box.Pay("1"), Granted());
  EXPECT_THAT(box.Pay("1"), DeniedBy("tools.pay.rate", "Try again in 10s"));
  box.clock.elapsed = 60s;
  EXPECT_THAT(box.Pay("1"), Granted());
  EXPECT_THAT(box.Pay("1"), DeniedBy("tools.pay.rate", "Try again in 50s"));
}

TEST(Gate, OnlyAnAdmittedCallSetsItsMarks) {
  TestGate box(
      "[tools.pay]\nmarks = ['paid']\narguments.amount = '>0'\n"
      "[tools.'mail.send']\nunless_marked = ['paid']");
  EXPECT_THAT(box.Pay("0"), DeniedBy("tools.pay.arguments.amount"));
  EXPECT_THAT(box.Call("mail.send"), Granted());
  EXPECT_THAT(box.Pay("1"), Granted());
  EXPECT_THAT(box.Call("mail.send"), DeniedBy("tools.\"mail.send\".unless_marked", "calling pay"));
}

TEST(Approval, IsNeededUnlessEveryConditionIsSurelyFalse) {
  TestGate box("[tools.pay]\napproval = { amount = '>500', currency = ['BTC'] }");
  EXPECT_THAT(box.Pay("500"), Granted());
  for (const char* arguments : {"501", "\"501\"", "null", "true",
                                R"({"$type":"float","value":"nan"})", "1, \"BTC\"", "1, \"btc\""}) {
    EXPECT_THAT(box.Pay(arguments), Pending()) << arguments;
  }
}

TEST(Approval, GrantsTheArgumentsThatWereShown) {
  TestGate box("tools.pay.approval = true");
  EXPECT_EQ(Resolve(box, AskToPay(box, 7), Verdict::kApproved),
            R"(granted {"amount":7,"currency":"USD"})");
  EXPECT_THAT(box.Events(), ElementsAre("approval", "approval", "tool.call"));
  EXPECT_EQ(box.Records()[0]["arguments"]["amount"], Json(7));
  EXPECT_EQ(box.Records()[1]["state"], Json("approved"));
}

TEST(Approval, HoldsBudgetWhileItWaitsAndGivesItBack) {
  TestGate box("[tools.pay]\napproval.amount = '>5'\ntotal.amount = 10\nmax_calls = 5");
  const Json full = box.gate.Budgets();
  for (const auto& [verdict, words] :
       {std::pair(Verdict::kRefused, "refused"), std::pair(Verdict::kNoApprover, "no one to ask"),
        std::pair(Verdict::kTimedOut, "in time"), std::pair(Verdict::kAbandoned, "run ended")}) {
    PendingCall call = AskToPay(box, 8);
    EXPECT_THAT(box.Pay("3"), DeniedBy("tools.pay.total.amount", "only 2 is left"));
    EXPECT_THAT(Resolve(box, std::move(call), verdict), DeniedBy("tools.pay.approval", words));
    EXPECT_EQ(box.gate.Budgets(), full);
  }
  EXPECT_EQ(AskToPay(box, 8).tool(), "pay");
  EXPECT_EQ(box.gate.Budgets(), full);
  EXPECT_THAT(Resolve(box, AskToPay(box, 8), Verdict::kApproved), Granted());
  EXPECT_EQ(box.gate.Budgets().Dump(), R"({"pay":{"calls":4,"total":{"amount":2}}})");
}

TEST(Approval, CannotBeUsedToSaveUpARate) {
  TestGate box("[tools.pay]\napproval.amount = '>5'\nrate = '1/min'");
  PendingCall call = AskToPay(box, 8);
  box.clock.elapsed = 5min;
  EXPECT_THAT(box.Pay("1"), DeniedBy("tools.pay.rate"));
  EXPECT_THAT(Resolve(box, std::move(call), Verdict::kApproved), Granted());
  EXPECT_THAT(box.Pay("1"), DeniedBy("tools.pay.rate"));
  box.clock.elapsed = 6min;
  EXPECT_THAT(box.Pay("1"), Granted());
}

TEST(Approval, DoesNotOutrankAMarkSetMeanwhile) {
  TestGate box(
      "[tools.pay]\napproval = true\nunless_marked = ['private']\n"
      "[tools.'mail.read']\nmarks = ['private']");
  PendingCall call = AskToPay(box, 1);
  EXPECT_THAT(box.Call("mail.read"), Granted());
  EXPECT_THAT(Resolve(box, std::move(call), Verdict::kApproved),
              DeniedBy("tools.pay.unless_marked"));
}

TEST(Gate, LogsCallsOutcomesAndDenials) {
  TestGate box("[tools.pay]");
  const Grant grant = std::get<Grant>(box.Admit("pay", R"({"amount": 5})"));
  Must(box.gate.Finish(grant.id(), CallOutcome::kUnknown));
  Must(box.gate.FinishLate(grant.id(), CallOutcome::kOk, "\"canary\""));
  EXPECT_THAT(box.Call("mail.send", R"({"to": "x"})"), DeniedBy("tools"));
  Must(box.gate.Deny(2, {DenialKind::kFile, "/data/x", "mounts", "read-only"}));
  EXPECT_THAT(box.Events(),
              ElementsAre("tool.call", "tool.result", "tool.result", "denied", "denied"));
  const std::string log = box.recorder.Latest();
  EXPECT_THAT(log, HasSubstr(R"("run":1,"call":1,"tool":"pay","arguments":{"amount":5,)"));
  EXPECT_THAT(log, HasSubstr(R"("outcome":"ok","size":8,"late":true)"));
  EXPECT_THAT(log, HasSubstr(R"("run":2,"kind":"file","target":"/data/x","rule":"mounts")"));
  EXPECT_EQ(box.Records()[3]["arguments"], Value(R"({"to": "x"})"));
  EXPECT_EQ(log.find("canary"), std::string::npos);
}

TEST(Gate, LogsLargeArgumentsInPartWithTheirHash) {
  TestGate box("");
  const std::string text = Concat(R"({"to":")", std::string(100'000, 'x'), "\"}");
  EXPECT_EQ(box.Call("mail.send", text), "granted " + text);
  const Json record = box.Records().at(0);
  EXPECT_EQ(record["arguments_size"], Json(text.size()));
  EXPECT_EQ(record["arguments_sha256"], Json(Sha256(text)));
  EXPECT_LT(record.Dump().size(), Gate::kMaxLoggedArguments + 1000);
}

TEST(Gate, DeniesMalformedCalls) {
  TestGate box("");
  for (const char* body :
       {"", "[]", "{", R"({"args": 1})", R"({"kwargs": []})", R"({"x": []})",
        R"({"kwargs": {"$type": "set", "value": []}})", "{\"args\": [\"\xFF\"]}"}) {
    EXPECT_THAT(Summary(Must(box.gate.Admit(1, "pay", body))), DeniedBy("schema")) << body;
  }
  const Denial denial = std::get<Denial>(box.Admit("\x1b" + std::string(100'000, 'x'), "{}"));
  EXPECT_THAT(denial.target, StartsWith("\\x1b"));
  EXPECT_LT(denial.message.size(), 400U);
}

}  // namespace
}  // namespace stockade
