#include "policy/network.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "policy/explain.h"
#include "policy/made_up_host.h"
#include "policy/parsing.h"

namespace stockade {
namespace {

using Texts = std::vector<std::string>;

class NetworkTable : public testing::Test, protected MadeUpHost {
 protected:
  NetworkPolicy Network(std::string text) const { return *Must(Parse(std::move(text))).network; }
};

Texts Hosts(const NetworkPolicy& policy) {
  Texts hosts;
  for (const AllowedHost& entry : policy.allow) hosts.push_back(entry.pattern.ToString());
  return hosts;
}

std::string Via(const NetworkPolicy& policy, std::string_view to, bool plain = false) {
  const UpstreamProxy* proxy = policy.ProxyFor(Must(Endpoint::Parse(to)), plain);
  return proxy != nullptr ? proxy->server.ToString() : "direct";
}

TEST_F(NetworkTable, MistakesSayWhatToWrite) {
  variables.insert({{"SHORT", "abc"}, {"LINES", "canary\r\nX: y"}});
  const std::string rule = "[[network.rules]]\nhost = 'a.test'\n";
  for (const auto& [text, expected] : std::vector<std::pair<std::string, std::string>>{
           {"network.alow = []", "did you mean \"allow\""},
           {"network.allow = ['pypy']", "did you mean \"pypi\""},
           {"network.allow = ['https://a:canary@a.test/']", "not a URL"},
           {"network.allow = ['a.test/v1']", "paths belong in"},
           {"network.allow = ['.a.test']", "did you mean \"*.a.test\""},
           {"network.allow = ['*a.test']", "whole first label"},
           {"network.allow = ['10.1']", "ambiguous numeric"},
           {"network.allow = ['10.1.2.3']", "needs a port"},
           {"network.allow = ['10.1.2.3/8:80']", "did you mean \"10.0.0.0/8\""},
           {"network.allow = ['169.254.0.0/16:80']", "exact address and port"},
           {"network.allow = ['a.test:20-10']", "lower port first"},
           {"network.allow = ['npm']", "npm was not found"},
           {"network.unless_marked = ['x']", "no rule sets the mark"},
           {"network.proxy = 'socks5://a:canary@proxy'", "http:// or https://"},
           {"[network.rules]\nhost = 'a.test'", "write [[network.rules]]"},
           {"[[network.rules]]\nhost = 'github'", "belongs in network.allow"},
           {"[[network.rules]]\nhost = '*'\nheaders.A = '${secret:TOKEN}'", "every host"},
           {"[[network.rules]]\nhost = '0.0.0.0/0'\nheaders.A = '${secret:TOKEN}'", "every host"},
           {rule + "methods = []", "p.toml:3: network.rules[0].methods: is empty"},
           {rule + "methods = ['GTE']", "did you mean \"GET\""},
           {rule + "methods = 'GET, POST'", "is not a method"},
           {rule + "paths = ['v1/**']", "does not start with /"},
           {rule + "paths = ['/a?b=1']", "has a query"},
           {rule + "paths = ['/a/../b']", "can match no request"},
           {rule + "headers.Host = 'b'", "sets this header itself"},
           {rule + "headers = {A = '1', a = '2'}", "given twice"},
           {rule + "headers = 'A: canary'", "expected a table"},
           {rule + "headers.A = '${TOKEN}'", "${secret:NAME}"},
           {rule + "headers.A = '${secret:NONE}'", "the secret NONE is missing"},
           {rule + "headers.A = '${secret:SHORT}'", "4 bytes"},
           {rule + "headers.A = '${secret:LINES}'", "one line"},
           {"secrets.A = 'canary'", "file = "},
           {"databases.x = 'postgres://a:canary@db'", "a table with a url"},
           {"databases.x.url = '${secret:TOKEN}'", "expected a URL"},
           {"databases.x = {url = 'postgres://a@db', access = 'write'}", "must be \"read\""},
           {"databases.x = {url = 'postgres://a@db', functions = ['f()']}", "SCHEMA.NAME"},
           {"[databases]\na-b.url = 'postgres://a@db'\nA_b.url = 'postgres://a@db'", "another"},
       }) {
    const std::string problem = Problem(Parse(text));
    EXPECT_NE(problem.find(expected), std::string::npos) << text << '\n' << problem;
    EXPECT_EQ(problem.find("canary"), std::string::npos) << problem;
  }
}

TEST_F(NetworkTable, SecretsAreFilledInAndNeverShown) {
  variables["PASSWORD"] = "canary/p@ss%41";
  files["/project/key"] = "canary-file\r\n";
  const Policy policy = Must(Parse(R"(
      secrets.KEY.file = "key"
      databases.my-db.url = "postgres://ann:${secret:PASSWORD}@db.test/x"
      network.proxy = "http://bob:canary-proxy@proxy.test:3128"
      [[network.rules]]
      host = "a.test"
      headers = { A = "${secret:TOKEN} and ${secret:KEY}" })"));
  EXPECT_EQ(policy.network->rules[0].headers, (HttpHeaders{{"A", "canary-token and canary-file"}}));
  EXPECT_EQ(policy.network->databases[0].url.password, "canary/p@ss%41");
  EXPECT_EQ(policy.network->databases[0].variable, "DATABASE_URL_MY_DB");
  EXPECT_EQ(policy.secret_files, Texts{"/project/key"});
  EXPECT_EQ(policy.network->secrets,
            (Texts{"Ym9iOmNhbmFyeS1wcm94eQ==", "canary%2Fp%40ss%2541", "canary-file",
                   "canary-proxy", "canary-token", "canary/p@ss%41"}));
  EXPECT_EQ((Explain(policy) + Summarise(policy).Dump()).find("canary"), std::string::npos);
}

TEST_F(NetworkTable, TheHostsProxyAndAuthorityAreTheDefault) {
  variables = {{"http_proxy", "plain.test:8080"},
               {"HTTPS_PROXY", "http://secure.test:3128/"},
               {"no_proxy", ".corp.test, 10.0.0.0/8,<local>,b.test:8443"},
               {"SSL_CERT_FILE", "/ca.pem"},
               {"CURL_CA_BUNDLE", "/gone.pem"}};
  files["/ca.pem"] = "-----BEGIN CERTIFICATE-----";
  const NetworkPolicy policy = Network("network.allow = 'a.test'");
  EXPECT_EQ(Via(policy, "a.test:80", true), "plain.test:8080");
  for (const char* to : {"a.test:443", "xcorp.test:443", "b.test:443", "11.0.0.0:1"}) {
    EXPECT_EQ(Via(policy, to), "secure.test:3128") << to;
  }
  for (const char* to : {"corp.test:1", "x.corp.test:1", "10.9.9.9:1", "b.test:8443", "[::1]:1"}) {
    EXPECT_EQ(Via(policy, to), "direct") << to;
  }
  EXPECT_EQ(policy.authority_files, Texts{"/ca.pem"});

  const NetworkPolicy own =
      Network("network = {allow = 'a.test', proxy = false, certificate_authority = 'own.pem'}");
  EXPECT_EQ(Via(own, "a.test:443"), "direct");
  EXPECT_EQ(own.authority_files, Texts{"/project/own.pem"});

  variables["https_proxy"] = "socks5://proxy.test";
  EXPECT_NE(Problem(Parse("network.allow = 'a.test'")).find("https_proxy"), std::string::npos);
  EXPECT_EQ(Must(Parse("")).network, nullptr);
}

TEST_F(NetworkTable, OnlyPipsOwnIndexBringsItsDownloadHost) {
  const auto hosts = [this](std::string_view index) {
    programs["python3"] = Concat(R"({"default": "https://index.test/simple/", )",
                                 R"("files": "files.test", "index_url": ")", index, "\"}");
    return Hosts(Network("network.allow = ['PyPI', 'pypi']"));
  };
  EXPECT_EQ(hosts("https://index.test/simple"), (Texts{"index.test:443", "files.test:443"}));
  EXPECT_EQ(hosts("http://10.1.2.3:81/simple"), Texts{"10.1.2.3:81"});
  EXPECT_EQ(hosts("http://localhost:81/"), (Texts{"localhost:81", "127.0.0.1:81"}));
}

TEST_F(NetworkTable, NpmLoginsComeFromItsFiles) {
  programs["npm"] = R"({"userconfig": "/npmrc", "@a:registry": "https://a.test/x/y/"})";
  files["/npmrc"] =
      "; registry=https://old.test\nregistry = \"https://bob:canary-pass@b.test/\"\r\n"
      "//a.test/x/:_authToken=${TOKEN}\n//other.test/:_authToken=unrelated\n";
  const Policy policy = Must(Parse("network.allow = 'npm'"));
  EXPECT_EQ(Hosts(*policy.network), (Texts{"a.test:443", "b.test:443"}));
  ASSERT_EQ(policy.network->logins.size(), 2);
  EXPECT_EQ(policy.network->logins[0].authorization, "Bearer canary-token");
  EXPECT_EQ(policy.network->logins[1].authorization, "Basic Ym9iOmNhbmFyeS1wYXNz");
  EXPECT_EQ(policy.secret_files, Texts{"/npmrc"});
  EXPECT_EQ(Explain(policy).find("canary"), std::string::npos);
}

TEST_F(NetworkTable, AptSourcesLoseTheirLogins) {
  programs["apt-get"] =
      "deb http://bob:canary@a.test/d/ stable main\ndeb http://bob:canary@a.test/d/ stable main\n"
      "deb https://flat.test/ ./ $(COMPONENT)\ndeb mirror+file:/list/ stable main\n"
      "deb file:/local/ stable main\n";
  files["/list"] = "# mirrors\nhttps://one.test/d\tpriority:1\nhttps://two.test/d\n";
  const NetworkPolicy policy = Network("network.allow = 'apt'");
  EXPECT_EQ(Hosts(policy), (Texts{"a.test:80", "flat.test:443", "one.test:443", "two.test:443"}));
  EXPECT_EQ(policy.apt_sources,
            (Texts{"deb http://a.test/d/ stable main", "deb https://flat.test/ ./",
                   "deb https://one.test/d stable main"}));
}

TEST_F(NetworkTable, ListsTheLoopbackPortsThatItNames) {
  Texts listed;
  for (const Endpoint& endpoint :
       Network("network.allow = ['127.0.0.1:5-6', '127.0.0.0/8:6', '[::1]:7', '*:8', "
               "'0.0.0.0/0:9', 'localhost:10', '127.0.0.1:100-200']")
           .LoopbackEndpoints()) {
    listed.push_back(endpoint.ToString());
  }
  EXPECT_EQ(Join(listed), "127.0.0.1:5, 127.0.0.1:6, [::1]:7, 127.0.0.1:10, [::1]:10");
}

TEST(AllowOption, AddsToThePolicyAndSurvivesTheWire) {
  const PolicySource source{.data = "network.allow = 'a.test'",
                            .overrides = {.allow = {"b.test:22"}}};
  const Policy policy = Must(Policy::Parse(Must(PolicySource::FromJson(source.ToJson()))));
  EXPECT_EQ(Hosts(*policy.network), (Texts{"a.test", "b.test:22"}));
}

}  // namespace
}  // namespace stockade
