#include "policy/policy.h"

#include <gmock/gmock.h>

#include <random>

#include "base/text.h"
#include "policy/explain.h"
#include "policy/parsing.h"
#include "policy/tool_rule.h"

namespace stockade {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Pair;
using ::testing::StartsWith;

constexpr const char* kToml = R"(version = 1
tiers = ["wasm"]
[limits]
timeout = "5 s"
memory = "64m"
cpus = 0.5
[tools.pay]
max_calls = 10
rate = "10/min"
arguments = { amount = ">0, <=1000", to = { matches = 'acct_\d+' } }
total = { amount = 2500.5 }
approval = { amount = ">500" }
marks = ["paid"]
[tools."github.*"]
unless_marked = ["paid"]
[[mounts]]
host = "./data"
guest = "/data/"
[environment]
variables = { TZ = "Europe/Paris", N = 3 }
[audit]
path = "../audit.jsonl"
)";

constexpr const char* kJson = R"({"version": 1, "tiers": ["wasm"],
"limits": {"timeout": 5, "memory": 67108864, "cpus": 0.5},
"tools": {
  "pay": {"max_calls": 10, "rate": "10/min",
          "arguments": {"amount": ">0, <=1000", "to": {"matches": "acct_\\d+"}},
          "total": {"amount": {"$type": "decimal", "value": "2500.50"}},
          "approval": {"amount": ">500"}, "marks": ["paid"]},
  "github.*": {"unless_marked": "paid"}},
"mounts": [{"host": "data", "guest": "/data", "write": false}],
"environment": {"variables": {"TZ": "Europe/Paris", "N": "3"}},
"audit": {"path": "../audit.jsonl"}})";

std::string Repeat(std::string_view text, size_t count) {
  std::string repeated;
  while (count-- > 0) repeated += text;
  return repeated;
}

void ExpectProblems(const std::vector<std::pair<std::string, std::string>>& cases) {
  for (const auto& [text, expected] : cases) {
    const Result<Policy> policy = ParseFile(text);
    ASSERT_FALSE(policy.ok()) << text.substr(0, 200);
    EXPECT_EQ(policy.failure().code, ErrorCode::kPolicy);
    EXPECT_THAT(policy.failure().message, HasSubstr(expected));
  }
}

TEST(Policy, HasDefaultsThatAreNotStated) {
  const Policy policy = Must(Policy::Parse({}));
  EXPECT_THAT(policy.tiers.value, ElementsAre(Tier::kWasm, Tier::kProcess));
  EXPECT_EQ(policy.limits.timeout.value, 30s);
  EXPECT_EQ(policy.limits.memory.value, Mebibytes(512));
  EXPECT_FALSE(policy.tiers.stated || policy.limits.timeout.stated || policy.tools.stated);
  EXPECT_TRUE(Must(ParseFile("[tools]")).tools.stated);
}

TEST(Policy, ReadsEveryKey) {
  const Policy policy = Must(ParseFile(kToml));
  EXPECT_EQ(policy.path, "/project/p.toml");
  EXPECT_THAT(policy.tiers.value, ElementsAre(Tier::kWasm));
  EXPECT_EQ(policy.limits.timeout.value, 5s);
  EXPECT_EQ(policy.limits.memory.value, Mebibytes(64));
  EXPECT_EQ(policy.limits.cpus.value, 0.5);
  EXPECT_TRUE(policy.limits.cpus.stated);
  EXPECT_FALSE(policy.limits.disk.stated);
  ASSERT_EQ(policy.mounts.size(), 1U);
  EXPECT_EQ(policy.mounts[0].host, "/project/data");
  EXPECT_EQ(policy.mounts[0].guest.text(), "/data");
  EXPECT_FALSE(policy.mounts[0].write);
  EXPECT_THAT(policy.variables, ElementsAre(Pair("TZ", "Europe/Paris"), Pair("N", "3")));
  EXPECT_EQ(policy.audit_path, "/project/../audit.jsonl");
  ASSERT_EQ(policy.tools.value.size(), 2U);
  EXPECT_THAT(policy.tools.value[0]->Describe(),
              ElementsAre("amount must be > 0 and <= 1000", StartsWith("to must be text that"),
                          "At most 10 calls", "A rate of at most 10/min",
                          "The sum of amount over all calls may not exceed 2500.5",
                          "Needs approval when amount is > 500", "Marks the sandbox as \"paid\""));
  EXPECT_TRUE(policy.tools.value[1]->Matches("github.issues.list"));
  EXPECT_FALSE(policy.tools.value[1]->Matches("github_list"));
}

TEST(Policy, MeansTheSameInEachSyntax) {
  const std::string expected = Explain(Must(ParseFile(kToml)));
  EXPECT_EQ(Explain(Must(ParseFile(kJson))), expected);
  EXPECT_EQ(Explain(Must(ParseFile(Concat("\uFEFF", kJson)))), expected);
  EXPECT_EQ(Explain(Must(Policy::Parse({.directory = "/project", .document = Value(kJson)}))),
            expected);
}

TEST(Policy, NamesTheLineAndTheNearestSpelling) {
  ExpectProblems({
      {"\n[limit]", "p.toml:2: limit: unknown key; did you mean \"limits\"?"},
      {"[limits]\n\ntimout = 1", "p.toml:3: limits.timout: unknown key; did you mean \"timeout\"?"},
      {"{\n\"limits\": {\"cpus\": 1,\n\n\"Memory\":\n1}}",
       "p.toml:4: limits.Memory: unknown key; did you mean \"memory\"?"},
      {"[tools.\"a.*\"]\nmax_call = 1",
       R"(:2: tools."a.*".max_call: unknown key; did you mean "max_calls")"},
      {"[tools.a]\nargument = {x = \">1\"}", "did you mean \"arguments\"?"},
      {"[tools.github.search]", "needs quotes: [tools.\"github.search\"]"},
      {"tiers = [\"wsam\"]", "p.toml:1: tiers: unknown tier \"wsam\"; did you mean \"wasm\"?"},
      {"[audit]\nfile = 'x'", "the valid names are: path"},
      {"[[mounts]]\nhost='a'\nguest='/a'\nwirte=true", ":4: mounts[0].wirte: unknown key; did you"},
      {"[tools.a]\nmarks=['private']\n[tools.b]\nunless_marked=['privat']",
       ":4: tools.b.unless_marked: no rule sets the mark \"privat\"; did you mean \"private\"?"},
      {"a = 1\nb = 30s", "p.toml:2: invalid TOML"},
      {"a\u00A0= 1", "no-break space"},
      {"```toml\nversion = 1\n```", "remove the Markdown fence"},
      {"# a\r\r[limit]\r", "p.toml:3: limit: unknown key"},
      {"a = “b”", "use straight quotes"},
      {"{\n\"a\": 1,\n}", "line 3"},
      {"{\"tiers\": [],\n\"tiers\": []}", "p.toml:2: the key \"tiers\" appears twice"},
      {"# ok\n# caf\xE9", "line 2 is not valid UTF-8"},
  });
}

TEST(Policy, RefusesWhatItDoesNotEnforce) {
  ExpectProblems(
      {{"tiers = ['wasm']\nenvironment.preload = ['json']", "the wasm tier preloads nothing"},
       {"version = 2\nnovelty = 1", "reads version 1, not 2"}});
}

TEST(Policy, RefusesValuesThatMakeNoSense) {
  ExpectProblems({
      {"environment.preload = ['scikit-learn']", "is not a module's name"},
      {"environment.preload = ['a..b']", "is not a module's name"},
      {"environment.preload = ['--zygote']", "is not a module's name"},
      {"environment.preload = ['']", "is not a module's name"},
      {"limits.memory = 512", "ambiguous"},
      {"limits.memory = '1kB'", "at least 1MB"},
      {"limits.timeout = 0", "at least 1ms"},
      {"limits.timeout = -1", "not a duration"},
      {"limits.timeout = true", "expected a string"},
      {"limits.timeout = 00:00:30", "no date, time"},
      {"limits.cpus = nan", "no date, time, nan"},
      {"limits.cpus = 'nan'", "not a number"},
      {"limits.cpus = 0", "not a number from 0.01"},
      {"limits.processes = 0", "at least 1"},
      {"monitor.action = 'off'", R"(expected "kill" or "report")"},
      {"monitor.baseline = true", R"(expected "report" or "kill" or "off")"},
      {"monitor.max_syscall_rate = 'fast'", "monitor.max_syscall_rate"},
      {"monitor.interval = '1ms'", "at least 200ms"},
      {"monitor = {trace = false, baseline = 'kill'}", "no system call is counted"},
      {"monitor = {action = 'report', baseline = 'kill'}", "nothing is killed"},
      {"limits = 5", "expected a table"},
      {"tiers = []", "at least one"},
      {"tools = ['a']", "expected a table with an entry for each tool"},
      {R"({"tools": null})", "expected a table"},
      {"tools.a = false", "{ max_calls = 0 } denies it"},
      {"tools.a.max_calls = -1", "whole number"},
      {"tools.a.max_calls = 1.5", "whole number"},
      {"tools.a.max_calls = true", "whole number"},
      {"tools.a.rate = 10", "ambiguous"},
      {"tools.a.total = 10", "{ amount = 2500 }"},
      {"tools.a.total.x = -1", "cannot be negative"},
      {"tools.a.total.x = '1e9999'", "expected a number"},
      {"tools.a.approval = {}", "expected true, false, or conditions"},
      {"tools.a.approval = 'no'", "expected true, false, or conditions"},
      {"environment.variables.V = 3.10", "expected a string"},
      {"environment.variables.'A=B' = 'c'", "hold = or a NUL"},
      {"environment.variables.K = '${secret:K}'", "the guest would read it"},
      {"audit.path = '~/a'", "not expanded"},
      {"audit.path = ''", "is empty"},
      {R"(audit.path = "a\u0000b")", "NUL"},
  });
}

TEST(Policy, RefusesMountsThatHideWhatTheSandboxProvides) {
  const auto at = [](const char* guest) {
    return Concat("[[mounts]]\nhost='h'\nguest='", guest, "'\n");
  };
  for (const char* guest : {"/", "/a/..", "/usr", "/dev", "/dev/x", "/usr/lib/python3.14/",
                            "/usr/share/zoneinfo/Europe"}) {
    ExpectProblems({{at(guest), "which the sandbox provides"}});
  }
  for (const char* guest : {"/device", "/usr/local", "/workspace"}) {
    EXPECT_EQ(Must(ParseFile(at(guest))).mounts.at(0).guest.text(), guest);
  }
  ExpectProblems({{at("/a") + at("/a/."), "p.toml:4: mounts[1]: \"/a\" is mounted twice"},
                  {at("data"), "must start with /"},
                  {at("/a") + "write = 'false'", "true or false"},
                  {"[[mounts]]\nhost='h'", "needs a host and a guest"},
                  {"[mounts]\nhost='h'", "[[mounts]]"}});
}

TEST(Policy, RefusesWhatIsTooLargeOrTooDeep) {
  const std::string dotted = Repeat("a.", 1'000'000) + "a";
  ExpectProblems({
      {Repeat("#", PolicySource::kMaxSize + 1), "larger than the limit"},
      {dotted + " = 1", "p.toml:1: nested deeper than 32"},
      {"\n[" + dotted + "]", "p.toml:2: nested deeper than 32"},
      {R"(x = { s = """a"""", t = '\', )" + dotted + " = 1 }", "nested deeper than 32"},
      {Repeat("'#'.", 500'000) + "a = 1", "nested deeper than 32"},
      {"a = " + Repeat("[", 1'000'000), "nested value depth"},
      {"a = " + Repeat("{a=", 1'000'000), "nested value depth"},
      {Repeat("{\"a\":", 500'000), "nested deeper"},
      {Repeat("{\"a\":", 40) + "1" + Repeat("}", 40), "nested deeper than 32"},
  });
  const std::string dots = Repeat(".", 100);
  EXPECT_TRUE(ParseFile(Concat("# ", dots, "\ntools.a.arguments.x = ['", dots, "', ",
                               Repeat("1.5, ", 100), "]"))
                  .ok());
}

TEST(Policy, SurvivesSlipsOfTheKeyboard) {
  const std::vector<std::string> slips = {"",  "[",  "]",  "{", "}", "\"", "'", ".",      ",",
                                          "=", "\n", "\\", "#", "-", "0",  "é", "\u00A0", "\u3001"};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  for (int round = 0; round < 4000; ++round) {
    std::string text = round % 2 == 0 ? kToml : kJson;
    for (int edit = 0; edit < 2; ++edit) {
      const size_t at = random() % text.size();
      const size_t size = random() % 3;
      text.replace(at, size, slips[random() % slips.size()]);
    }
    const Result<Policy> policy = ParseFile(text);
    if (!policy.ok()) {
      EXPECT_THAT(policy.failure().message, StartsWith("p.toml")) << text;
    }
  }
}

TEST(Policy, NeverDrivesTheTerminal) {
  EXPECT_THAT(Problem(ParseFile(R"("\u001b[2J" = 1)")), Not(HasSubstr("\x1b")));
  EXPECT_THAT(Explain(Must(ParseFile(R"(environment.variables.A = "\u001b[2J")"))),
              HasSubstr("A=\\x1b[2J"));
}

TEST(Overrides, ReplaceThePolicysValuesAndSurviveTheWire) {
  const PolicySource source{.directory = "/project",
                            .data = kToml,
                            .overrides = {.timeout = "2min",
                                          .memory = "1g",
                                          .cpus = "2",
                                          .audit = "log",
                                          .mounts = {"a:b:/data:rw", "/in:/in:ro"},
                                          .directory = "/here"}};
  const Policy policy = Must(Policy::Parse(Must(PolicySource::FromJson(source.ToJson()))));
  EXPECT_EQ(policy.limits.timeout.value, 2min);
  EXPECT_EQ(policy.limits.memory.value, Mebibytes(1024));
  EXPECT_EQ(policy.limits.cpus.value, 2);
  EXPECT_EQ(policy.audit_path, "/here/log");
  EXPECT_EQ(Summarise(policy)["mounts"],
            Value(R"([{"host": "/here/a:b", "guest": "/data", "write": true},
                      {"host": "/in", "guest": "/in", "write": false}])"));
  EXPECT_TRUE(Must(ParseFile("", {.timeout = "1"})).limits.timeout.stated);
}

TEST(Overrides, NameTheOptionAtFault) {
  EXPECT_THAT(Problem(ParseFile("", {.memory = "512"})),
              StartsWith("--memory: \"512\" is ambiguous"));
  EXPECT_THAT(Problem(ParseFile("", {.cpus = ""})), StartsWith("--cpus: "));
  EXPECT_THAT(Problem(ParseFile("", {.mounts = {"/a:/b:write"}})),
              HasSubstr("expected HOST:GUEST"));
  EXPECT_THAT(Problem(ParseFile("", {.mounts = {"/a:/b", "/c:/b"}})), HasSubstr("mounted twice"));
}

TEST(Policy, LettersOfAnyScriptAreNoSpaces) {
  for (const std::string letter : {"é", "Ж", "あ"}) {
    EXPECT_THAT(Problem(ParseFile(letter + " = 1")), HasSubstr("invalid TOML"));
    const std::string text = "environment.variables.A = \"\"\"\\\n  " + letter + R"(""")";
    EXPECT_EQ(Must(ParseFile(text)).variables.at(0).second, letter);
  }
}

}  // namespace
}  // namespace stockade
