#include "gate/network_gate.h"

#include <gtest/gtest.h>

#include "gate/gate_fixture.h"
#include "gate/network_prompt.h"
#include "gate/suggester.h"
#include "policy/made_up_host.h"
#include "policy/write_toml.h"

namespace stockade {
namespace {

using Texts = std::vector<std::string>;

class BreakableLog final : public AuditLog {
 public:
  Result<std::string> Append(WallTime time, std::string_view sandbox, std::string_view event,
                             const Json& details) override {
    if (broken) return Failure{ErrorCode::kAudit, "the disk is full"};
    return log_->Append(time, sandbox, event, details);
  }

  bool broken = false;

 private:
  std::shared_ptr<AuditLog> log_ = Must(AuditLog::Open(""));
};

struct Box {
  explicit Box(std::string text, const MadeUpHost& host = {})
      : policy(Must(host.Parse(std::move(text)))),
        gate(Must(Toolset::Bind(policy, Value(kTools))), recorder, clock, policy.network) {
    network.Listen({[this](const Denial& denial) { rules.push_back(denial.rule); },
                    [this](const Failure&) { ++audit_failures; }});
  }

  // "ok", or the rule that denied it.
  template <typename T>
  std::string Outcome(const Result<T>& result) const {
    if (result.ok()) return "ok";
    return result.failure().code == ErrorCode::kDenied ? rules.back() : result.failure().message;
  }
  Result<ConnectionGrant> Open(std::string_view to) {
    return network.AdmitConnection(Must(Endpoint::Parse(to)));
  }
  std::string Connect(std::string_view to) { return Outcome(Open(to)); }
  std::string Resolve(std::string_view to, std::string_view address) {
    ConnectionGrant grant = Must(Open(to));
    const std::vector own = {Ip("203.0.113.99")};
    return Outcome(network.AdmitAddress(grant, Ip(address), own));
  }
  // With the values of the headers that it gets.
  std::string Request(std::string_view to, std::string_view method, std::string_view path,
                      bool tls = true) {
    Result<ConnectionGrant> grant = Open(to);
    if (!grant.ok()) return Outcome(grant);
    const auto request = network.AdmitRequest(*grant, method, Must(RequestPath::Parse(path)), tls);
    std::string text = Outcome(request);
    if (!request.ok()) return text;
    for (const auto& [name, value] : request->headers()) text += ' ' + value;
    return text;
  }
  void Call(std::string_view tool, std::string_view arguments = "{}") {
    Must(gate.Admit(1, tool, Concat("{\"args\":[],\"kwargs\":", arguments, '}')));
  }
  Json::Array Records() const { return *Value(recorder.Latest()).array(); }
  static IpAddress Ip(std::string_view text) {
    return IpAddress::Parse(text).value_or(IpAddress());
  }

  Policy policy;
  TestClock clock;
  std::shared_ptr<BreakableLog> log = std::make_shared<BreakableLog>();
  Recorder recorder{log, "box", clock};
  Gate gate;
  NetworkGate& network = gate.network();
  Texts rules;
  int audit_failures = 0;
};

TEST(NetworkGate, DeniesAndLogsWithoutAPolicy) {
  Box box("");
  box.network.SetRun(7);
  EXPECT_EQ(box.Connect("a.test:443"), "network.allow");
  EXPECT_EQ(box.Outcome(box.network.AdmitSession("sales")), "databases");
  const Json record = box.Records().at(0);
  EXPECT_EQ(Concat(record["run"].Dump(), record["kind"].Dump(), record["target"].Dump()),
            R"(7"network""a.test:443")");
  EXPECT_EQ(box.Records().size(), 2);
}

TEST(NetworkGate, AnInternalAddressMustBeNamedWithItsPort) {
  Box box("network.allow = ['*:*', '0.0.0.0/0:*', '10.1.2.3:5', '100.64.0.0/10:6']");
  EXPECT_EQ(box.Resolve("a.test:5", "203.0.113.1"), "ok");
  EXPECT_EQ(box.Resolve("a.test:5", "10.1.2.3"), "ok");
  EXPECT_EQ(box.Resolve("a.test:6", "100.100.100.199"), "ok");
  for (const char* address : {"10.1.2.3", "::ffff:127.0.0.1", "203.0.113.99", "100.100.100.200"}) {
    EXPECT_EQ(box.Resolve("a.test:6", address), "network.internal") << address;
  }
  EXPECT_EQ(box.Connect("10.1.2.4:5"), "network.internal");
  EXPECT_EQ(box.Resolve("203.0.113.99:5", "203.0.113.99"), "network.internal");
  EXPECT_EQ(box.Resolve("203.0.113.1:5", "203.0.113.2"), "network.allow");
}

TEST(NetworkGate, ANameIsNoWayRoundTheRuleForItsAddress) {
  Box box(
      "network = {allow = 'a.test:5', rules = [{host = '10.0.0.1:5', methods = 'GET'}, "
      "{host = '10.0.0.2:5'}]}");
  EXPECT_EQ(box.Resolve("a.test:5", "10.0.0.1"), "network.rules[0].host");
  EXPECT_EQ(box.Resolve("10.0.0.1:5", "10.0.0.1"), "ok");
  EXPECT_EQ(box.Resolve("a.test:5", "10.0.0.2"), "ok");
}

TEST(NetworkGate, EveryMatchingRuleApplies) {
  Box box(R"(network.allow = ["a.test:8443", "c.test"]
             network.rules = [{host = "*.test", https_only = true},
                              {host = "a.test", methods = ["get"], paths = ["/x/**"]}])");
  EXPECT_EQ(box.Request("a.test:443", "GET", "/x/1"), "ok");
  EXPECT_EQ(box.Request("b.test:443", "POST", "/y"), "ok");
  EXPECT_EQ(box.Request("a.test:80", "GET", "/x/1", false), "network.rules[0].https_only");
  EXPECT_EQ(box.Request("a.test:8443", "POST", "/x/1"), "network.rules[1].methods");
  EXPECT_EQ(box.Request("a.test:443", "get", "/x/1"), "network.rules[1].methods");
  EXPECT_EQ(box.Request("a.test:443", "GET", "/x/../y"), "network.rules[1].paths");
  EXPECT_EQ(box.Request("a.test:443", "GET", "/x/..%2fy"), "network.rules[1].paths");
}

TEST(NetworkGate, ASecretGoesOnlyToItsOwnHost) {
  Box box(R"(network.allow = ["*:*"]
             network.rules = [{host = "a.test", headers.A = "${secret:TOKEN}"},
                              {host = "b.test:80-443", headers.A = "${secret:TOKEN}"}])");
  EXPECT_EQ(box.Request("a.test:443", "GET", "/"), "ok canary-token");
  EXPECT_EQ(box.Request("b.test:80", "GET", "/", false), "ok canary-token");
  EXPECT_EQ(box.Request("a.test:80", "GET", "/", false), "ok");
  EXPECT_EQ(box.Request("b.test:443", "GET", "/", false), "ok");
  EXPECT_EQ(box.Request("a.test:8443", "GET", "/"), "ok");
  EXPECT_EQ(box.Request("x.a.test:443", "GET", "/"), "ok");
  EXPECT_EQ(box.Request("a.test:443", "TRACE", "/"), "network.rules[0].headers");
  EXPECT_TRUE(Must(box.Open("a.test:443")).must_read_requests());
  EXPECT_FALSE(Must(box.Open("c.test:443")).must_read_requests());

  // What a stream holds back tells other hosts nothing.
  EXPECT_EQ(box.network.NewRedactor(Must(box.Open("a.test:443"))).Feed("a can"), "a ");
  EXPECT_EQ(box.network.NewRedactor(Must(box.Open("c.test:443"))).Feed("a can"), "a can");

  box.Request("a.test:443", "GET", "/?canary-token");
  box.Call("mail.send", R"({"to": "canary-token"})");
  Must(box.recorder.Record("run.start", Json::Object{{"code", "canary-token"}}));
  EXPECT_EQ(box.recorder.Latest().find("canary"), std::string::npos);
  const std::string prompt = DescribeNetwork(box.policy, "python");
  EXPECT_NE(prompt.find("- a.test: The header A is added outside"), std::string::npos) << prompt;
  EXPECT_EQ(prompt.find("canary"), std::string::npos);
}

TEST(NetworkGate, InternalLetsNamesReachAnAddressThatItDoesNotGrant) {
  Box box("network = {allow = ['a.test:5-6', '0.0.0.0/0:5'], internal = '10.1.0.0/16:5'}");
  EXPECT_EQ(box.Resolve("a.test:5", "10.1.2.3"), "ok");
  EXPECT_EQ(box.Resolve("a.test:6", "10.1.2.3"), "network.internal");
  EXPECT_EQ(box.Resolve("a.test:5", "10.2.2.3"), "network.internal");
  EXPECT_EQ(box.Connect("10.1.2.3:5"), "network.internal");
  EXPECT_EQ(box.Connect("b.test:5"), "network.allow");
}

TEST(NetworkGate, ARuleForLocalhostHoldsForItsAddresses) {
  Box box(R"(network = {allow = ["127.0.0.1:5-6", "[::1]:5"], rules = [
               {host = "localhost:5", methods = "GET"}]})");
  for (const char* endpoint : {"localhost:5", "127.0.0.1:5", "[::1]:5"}) {
    EXPECT_EQ(box.Request(endpoint, "GET", "/"), "ok");
    EXPECT_EQ(box.Request(endpoint, "PUT", "/"), "network.rules[0].methods");
  }
  EXPECT_EQ(box.Request("127.0.0.1:6", "PUT", "/"), "ok");
}

TEST(NetworkGate, HeadersLeaveThePortsThatTheyAreNotSentToAlone) {
  Box box(R"(network = {allow = ["a.test:22", "b.test:22"], rules = [
               {host = "a.test", headers = {A = "b"}}, {host = "b.test", methods = "GET"}]})");
  EXPECT_FALSE(Must(box.Open("a.test:22")).must_read_requests());
  EXPECT_TRUE(Must(box.Open("a.test:443")).must_read_requests());
  EXPECT_TRUE(Must(box.Open("b.test:22")).must_read_requests());
}

TEST(NetworkGate, ASpentBudgetStillLetsATransactionEndOnce) {
  Box box("databases.d = {url = 'postgresql://u@db.test/d', max_requests = 1}");
  SessionGrant session = Must(box.network.AdmitSession("d"));
  const auto query = [&](const char* sql) {
    return box.Outcome(box.network.AdmitQuery(session, sql));
  };
  EXPECT_EQ(query("SELECT 1"), "ok");
  EXPECT_EQ(query("COMMIT; SELECT 1"), "databases.d.max_requests");
  EXPECT_EQ(query("Rollback;"), "ok");
  EXPECT_EQ(query("COMMIT"), "databases.d.max_requests");
}

TEST(NetworkGate, AMirrorMayBeInternalAndItsLoginOnlyReads) {
  MadeUpHost host;
  host.programs["python3"] = R"({"index_url": "https://a:1@m.test/one",
                                 "extra_index_urls": ["https://b:2@m.test/two"]})";
  Box box("network.allow = 'pypi'", host);
  EXPECT_EQ(box.Resolve("m.test:443", "10.0.0.1"), "ok");
  EXPECT_EQ(box.Resolve("m.test:443", "169.254.169.254"), "network.internal");
  EXPECT_EQ(box.Request("m.test:443", "GET", "/files/x"), "ok Basic YTox");
  EXPECT_EQ(box.Request("m.test:443", "GET", "/two/x"), "ok Basic Yjoy");
  EXPECT_EQ(box.Request("m.test:443", "PUT", "/two/x"), "ok");
  EXPECT_EQ(box.Request("m.test:443", "GET", "/two/x", false), "ok");
}

TEST(NetworkGate, CountsTunnelsAndRequestsOnce) {
  Box box(R"(network = {allow = "t.test", max_requests = 4, rules = [
               {host = "a.test", methods = "GET", max_requests = 2, rate = "1/s"}]})");
  EXPECT_EQ(box.Connect("t.test:443"), "ok");
  EXPECT_EQ(box.Request("t.test:80", "GET", "/"), "ok");
  EXPECT_EQ(box.Request("a.test:443", "PUT", "/"), "network.rules[0].methods");
  EXPECT_EQ(box.Request("a.test:443", "GET", "/"), "ok");
  EXPECT_EQ(box.Request("a.test:443", "GET", "/"), "network.rules[0].rate");
  EXPECT_EQ(box.gate.Budgets().Dump(),
            R"({"network:*":{"requests":1},"network:a.test":{"requests":1}})");
  box.clock.elapsed += std::chrono::seconds(1);
  EXPECT_EQ(box.Request("a.test:443", "GET", "/"), "ok");
  EXPECT_EQ(box.Connect("t.test:443"), "network.max_requests");
}

TEST(NetworkGate, UploadsStopAtTheirBudgetAndAreLogged) {
  Box box("network = {max_upload = '100B', rules = [{host = 'a.test', max_upload = '10B'}]}");
  {
    ConnectionGrant grant = Must(box.Open("a.test:443"));
    RequestGrant request = Must(box.network.AdmitRequest(grant, "PUT", RequestPath(), true));
    EXPECT_EQ(box.Outcome(box.network.AdmitUpload(grant, 11)), "network.rules[0].max_upload");
    EXPECT_EQ(box.Outcome(box.network.AdmitUpload(grant, 10)), "ok");
    grant.CountDownload(5);
    Must(box.network.FinishRequest(grant, std::move(request), 201));
  }
  EXPECT_EQ(box.gate.Budgets()["network:*"]["upload"], Json(90));
  Texts actions;
  for (const Json& record : box.Records()) {
    actions.push_back(Concat(record["action"].StringOr("denied"), ' ', record["sent"].IntegerOr(0),
                             ' ', record["received"].IntegerOr(0)));
  }
  EXPECT_EQ(actions,
            (Texts{"connect 0 0", "request 0 0", "denied 0 0", "response 10 5", "close 10 5"}));
}

TEST(NetworkGate, AToolsMarkClosesWhatItForbids) {
  Box box(R"(tools."mail.read".marks = "private"
             databases.d = {url = "postgres://a@db", unless_marked = "private"}
             network = {allow = "b.test", rules = [{host = "a.test", unless_marked = "private"}]})");
  ConnectionGrant forbidden = Must(box.Open("a.test:443"));
  ConnectionGrant other = Must(box.Open("b.test:443"));
  SessionGrant session = Must(box.network.AdmitSession("d"));
  EXPECT_EQ(box.Connect("a.test:443"), "ok");
  Texts told;
  for (OpenGrant* grant : std::vector<OpenGrant*>{&forbidden, &other, &session}) {
    grant->OnForbidden([&told](const Failure& why) { told.push_back(why.message); });
  }
  box.Call("mail.read");
  box.Call("mail.read");
  ASSERT_EQ(told.size(), 2);
  EXPECT_NE(told[0].find("calling mail.read marked this sandbox \"private\""), std::string::npos);
  EXPECT_FALSE(box.network.AdmitUpload(forbidden, 1).ok());
  EXPECT_FALSE(box.network.AdmitQuery(session, "select 1").ok());
  EXPECT_TRUE(box.network.AdmitUpload(other, 1).ok());
  EXPECT_EQ(box.Connect("a.test:443"), "network.rules[0].unless_marked");
}

TEST(NetworkGate, AMarkSparesOnlyTheRequestThatSetIt) {
  Box box(R"(tools."mail.send".unless_marked = "web"
             network = {unless_marked = "web", rules = [{host = "a.test", methods = "GET", marks = "web"}]})");
  ConnectionGrant grant = Must(box.Open("a.test:443"));
  EXPECT_TRUE(box.network.AdmitRequest(grant, "GET", RequestPath(), true).ok());
  EXPECT_TRUE(box.network.AdmitUpload(grant, 1).ok());
  EXPECT_EQ(box.Outcome(box.network.AdmitRequest(grant, "GET", RequestPath(), true)),
            "network.unless_marked");
  box.Call("mail.send");
  EXPECT_EQ(box.Records().back()["rule"], Json(R"(tools."mail.send".unless_marked)"));
}

TEST(NetworkGate, GrantsNothingThatItCannotLog) {
  Box box("network.allow = 'a.test'\ndatabases.d.url = 'postgres://a@db'");
  ConnectionGrant grant = Must(box.Open("a.test:443"));
  SessionGrant session = Must(box.network.AdmitSession("d"));
  box.log->broken = true;
  EXPECT_EQ(box.Connect("a.test:443"), "the disk is full");
  EXPECT_EQ(box.Connect("b.test:443"), "the disk is full");
  EXPECT_FALSE(box.network.AdmitRequest(grant, "GET", RequestPath(), true).ok());
  EXPECT_FALSE(box.network.AdmitQuery(session, "select 1").ok());
  EXPECT_EQ(box.audit_failures, 4);
  box.log->broken = false;
}

TEST(Redactor, HidesSecretsHoweverTheStreamIsCut) {
  const Texts secrets = {"abab", "bcde", "tail-end"};
  const std::string text = "xababab abcde ababcde aba tail-en";
  for (size_t step = 1; step <= text.size(); ++step) {
    Redactor redactor(secrets);
    std::string shown;
    for (size_t at = 0; at < text.size(); at += step) shown += redactor.Feed(text.substr(at, step));
    EXPECT_EQ(shown + redactor.Flush(), "x****** a**** ******* aba tail-en") << step;
  }
}

TEST(Redactor, KeepsJsonValid) {
  const Texts secrets = {"a\"b/c", "12345"};
  const Json value = Json::Object{{"a\"b/c", Json::Raw{R"(["a\u0022b\/c", 912345, 7])"}},
                                  {"big", Json::Raw{"[1e400]"}}};
  EXPECT_EQ(Redactor(secrets).RedactJson(value).Dump(),
            R"({"*****":["*****","9*****",7],"big":[1e400]})");
}

Suggestion SuggestFrom(const Json::Array& records) {
  Suggester suggester;
  for (const Json& record : records) suggester.Add(record);
  return suggester.Finish();
}

TEST(Suggester, ProposesTheNarrowestRuleForEachKind) {
  Box box(R"(tools.pay = {max_calls = 1, arguments.currency = ["USD"], total.amount = 10}
             databases.d.url = "postgres://a@db"
             network = {max_upload = "10B", rules = [{host = "a.test", methods = "GET"}]})");
  box.Call("pay", R"({"amount": 1, "currency": "EUR"})");
  for (const char* amount : {"10.5", "1", "1", "1"})
    box.Call("pay", Concat("{\"amount\":", amount, '}'));
  box.Call("mail.send", R"({"to": "bob"})");
  box.Call("invented");
  box.Connect("b.test:22");
  for (const char* name : {"c.test", "pypi"}) {
    box.network.Deny(DenialKind::kNetwork, name, "network.allow", "",
                     Value(R"({"protocol": "dns"})"));
  }
  box.Request("a.test:443", "POST", "/x?y");
  ConnectionGrant grant = Must(box.Open("a.test:443"));
  EXPECT_FALSE(box.network.AdmitUpload(grant, 15).ok());
  SessionGrant session = Must(box.network.AdmitSession("d"));
  box.network.DenyQuery(session, "select f()", "no", "public.f");
  Must(box.gate.Deny(1, {DenialKind::kFile, "/data/out/x", "mounts.write", ""}));

  EXPECT_EQ(SuggestFrom(box.Records()).policy, Value(R"({"version": 1, "tools": {
      "mail.send": {"max_calls": 1, "arguments": {"to": ["bob"]}},
      "pay": {"max_calls": 3, "arguments": {"currency": ["EUR"]}, "total": {"amount": 20.5}}},
    "mounts": [{"host": "./FILL-IN-THE-HOST-FOLDER", "guest": "/data/out", "write": true}],
    "network": {"allow": ["b.test:22", "c.test"], "max_upload": "25B",
                "rules": [{"host": "a.test:443", "methods": ["POST"], "paths": ["/x"]}]},
    "databases": {"d": {"url": "${secret:FILL_IN_THE_URL}", "functions": ["public.f"]}}})"));
  MadeUpHost host;
  host.variables["FILL_IN_THE_URL"] = "postgres://a@db";
  EXPECT_EQ(Problem(host.Parse(WriteToml(SuggestFrom(box.Records()).policy))), "(no failure)");
}

TEST(Suggester, FlagsInternalHostsAndProposesNone) {
  Box box("network.allow = 'a.test'");
  for (const char* to : {"169.254.169.254:80", "[::1]:5", "localhost:5", "db.internal:5"}) {
    box.Connect(to);
  }
  box.Resolve("a.test:443", "10.0.0.1");
  box.Resolve("a.test:443", "203.0.113.99");
  const Suggestion suggestion = SuggestFrom(box.Records());
  EXPECT_EQ(suggestion.policy.Dump(), R"({"version":1})");
  EXPECT_EQ(suggestion.internal.size(), 6);
}

TEST(Suggester, NoTextInTheLogWidensOrBreaksTheProposal) {
  Json::Array records;
  for (const char* text : {"*", "*.test:443", "pypi", "0.0.0.0/0:80", "/dev/**",
                           "a\"]\n[network]\n", "/a/../b", "/\x1b[2J", "a b", ""}) {
    for (const char* kind : {"tool", "file", "network", "database"}) {
      for (const char* rule : {"network.allow", "network.rules[0].paths", "databases.d.functions",
                               "network.max_requests", "mounts.write", "tools.x.max_calls"}) {
        for (const char* target : {text, "a.test:443"}) {
          if (rule == std::string_view("network.allow") && target != text) continue;
          if (text == std::string_view("pypi") && kind == std::string_view("database")) continue;
          if (text == std::string_view("/a/../b") && kind == std::string_view("file")) continue;
          records.emplace_back(Json::Object{{"event", "denied"},
                                            {"kind", kind},
                                            {"rule", rule},
                                            {"target", target},
                                            {"method", "GET"},
                                            {"path", text},
                                            {"function", text},
                                            {"limit", 0.5}});
        }
      }
    }
  }
  const Suggestion suggestion = SuggestFrom(records);
  EXPECT_EQ(suggestion.policy.Dump(), R"({"version":1})");
  for (const std::string& note : suggestion.notes) EXPECT_EQ(EscapeForTerminal(note), note);
}

TEST(Redactor, KeepsKeysApartThatItMasksAlike) {
  const std::vector<std::string> secrets = {"canary"};
  EXPECT_EQ(Redactor(secrets).RedactJson(Value(R"({"canary": 1, "******": 2})")).Dump(),
            R"({"******":1,"******2":2})");
}

}  // namespace
}  // namespace stockade
