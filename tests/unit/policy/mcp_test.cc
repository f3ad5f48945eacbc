#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "policy/explain.h"
#include "policy/made_up_host.h"
#include "policy/mcp_server.h"
#include "policy/parsing.h"

namespace stockade {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class McpTable : public testing::Test, protected MadeUpHost {};

TEST_F(McpTable, MistakesSayWhatToWrite) {
  for (const auto& [text, expected] : std::vector<std::pair<std::string, std::string>>{
           {"mcp = 1", "[mcp.NAME]"},
           {"mcp.a = 'https://canary@a.test'", "either a command or a url"},
           {"mcp.a = { command = 'x', url = 'http://a.test' }", "either a command or a url"},
           {"mcp.'a.b'.command = 'x'", "a server's name"},
           {"mcp.a.command = 'npx server'", "a list of words"},
           {"mcp.a.command = []", "a list of words"},
           {"mcp.a.command = ['x', '${secret:TOKEN}']", "pass the secret in env"},
           {"mcp.a = { command = 'npx', args = ['x'] }", "put the arguments in command"},
           {"mcp.a = { command = 'x', headers = {} }", "unknown key"},
           {"mcp.a = { command = 'x', timout = 1 }", "did you mean \"timeout\""},
           {"mcp.a = { command = 'x', timeout = 0 }", "at least 1ms"},
           {"mcp.a = { command = 'x', env.A = '${secret:ABSENT}' }", "ABSENT is missing"},
           {"mcp.a.url = 'ws://a.test/${secret:TOKEN}'", "http:// or https://"},
           {"mcp.a = { url = 'http://a.test', headers.Host = 'b' }", "sets this header itself"}}) {
    EXPECT_THAT(Problem(Parse(text)), HasSubstr(expected)) << text;
    EXPECT_THAT(Problem(Parse(text)), Not(HasSubstr("canary"))) << text;
  }
}

TEST_F(McpTable, ACommandGetsOnlyHarmlessVariablesAndItsOwn) {
  variables.insert({{"PATH", "/bin:tools"}, {"OTHER_KEY", "canary"}});
  const Policy policy =
      Must(Parse("mcp.a = { command = ['x', 'y.py'], env.K = '${secret:TOKEN}' }"));
  const McpServer& server = *policy.mcp_servers.at(0);
  EXPECT_THAT(server.variables, ElementsAre("K=canary-token", "PATH=/bin:tools"));
  EXPECT_THAT(server.program_paths,
              ElementsAre("/bin", "/bin/x", "/project/tools", "/project/tools/x"));
  EXPECT_THAT(server.argument_paths, ElementsAre("/project/y.py"));
  EXPECT_THAT(policy.network->secrets, ElementsAre("canary-token"));
  EXPECT_FALSE(policy.network->GrantsHosts());
}

TEST_F(McpTable, NoExplanationShowsAKey) {
  const Policy policy = Must(Parse(R"(
      mcp.a.url = 'https://a.test/${secret:TOKEN}/a b'
      mcp.b.url = 'https://me:canary-password@b.test:8443?key=canary')"));
  EXPECT_EQ(policy.mcp_servers.at(0)->target, "/canary-token/a%20b");
  EXPECT_EQ(policy.mcp_servers.at(1)->target, "/?key=canary");
  EXPECT_THAT(Explain(policy), HasSubstr("b is https://b.test:8443\n"));
  EXPECT_THAT(Explain(policy) + Summarise(policy).Dump(), Not(HasSubstr("canary")));
}

}  // namespace
}  // namespace stockade
