#include <openssl/x509_vfy.h>

#include "egress/egress_testing.h"
#include "egress/http_message.h"
#include "egress/openssl.h"

namespace stockade {
namespace {

using Secrets = EgressTest;
using Fetch = EgressTest;

const std::string kStars(kSecret.size(), '*');

std::string Coded(std::string_view coding, const std::string& body) {
  return Concat("HTTP/1.1 200 OK\r\nContent-Encoding: ", coding,
                "\r\nContent-Length: ", body.size(), "\r\n\r\n", body);
}

std::string Asking(std::string_view url, std::string_view method = "GET",
                   std::string_view headers = "[]") {
  return Concat(R"({"method":")", method, R"(","url":")", url, R"(","headers":)", headers, '}');
}

TEST_F(Secrets, AreAddedOutsideAndRedactedFromTheReply) {
  Start(kSecretRule);
  Peer guest = ConnectInside();
  guest.Say(Get("/", "x-key: mine\r\nX_Key: too\r\nConnection: X-Key\r\nAccept-Encoding: br\r\n"));
  Peer server = AcceptTls();
  EXPECT_EQ(server.HearHead(),
            Get("/", Concat("Accept-Encoding: identity\r\nX-Key: k ", kSecret, "\r\n")));

  server.Say(Concat("HTTP/1.1 200 ", kSecret, "\r\n", kSecret, ": ", kSecret,
                    "\r\nTransfer-Encoding: chunked\r\n\r\n", WriteChunk("<canary-")));
  EXPECT_THAT(guest.HearHead(),
              StartsWith(Concat("HTTP/1.1 200 ", kStars, "\r\n", kStars, ": ", kStars, "\r\n")));
  EXPECT_EQ(guest.Hear(6), WriteChunk("<"));
  server.Say(WriteChunk("4711>can") + WriteChunk(""));
  EXPECT_EQ(guest.HearHead(), WriteChunk(kStars + ">can") + WriteChunk(""));
  EXPECT_THAT(Log(), Not(HasSubstr(kSecret)));
}

TEST_F(Secrets, GoOnlyToAVerifiedServer) {
  Start(kSecretRule);
  Authority stranger;
  const TlsContext forged = Must(stranger.IdentityOf(Must(Host::Parse("api.test"))));
  for (const TlsContext& identity : {forged, Identity("other.test")}) {
    Peer guest = ConnectInside();
    guest.Say(Get("/"));
    EXPECT_THAT(Accept().ServeTls(identity), HasSubstr("handshake"));
    EXPECT_THAT(guest.HearAll(), IsRefusal(502, "failed", "certificate is not trusted"));
  }
}

TEST_F(Secrets, DoNotGoInTheClearOrToAnotherHost) {
  names["other.test"] = {"93.184.216.1"};
  Start(Concat("allow = ['other.test']\n", kSecretRule));
  Peer guest = Direct("api.test", 443);
  guest.Say(Get("https://api.test/"));
  EXPECT_THAT(Accept().HearHead(), AllOf(StartsWith("GET /"), Not(HasSubstr(kSecret))));
  auto fetch = StartFetch(Asking("https://other.test/"));
  EXPECT_THAT(AcceptTls("other.test").HearHead(),
              AllOf(StartsWith("GET /"), Not(HasSubstr(kSecret))));
}

TEST_F(Secrets, CannotHideInAContentCoding) {
  Start(kSecretRule);
  Peer guest = ConnectInside();
  guest.Say(Get("/") + Get("/"));
  Peer server = AcceptTls();
  server.HearHead();
  server.Say(Coded("gzip", Gzip(Concat('<', kSecret, '>'))));
  EXPECT_THAT(guest.HearHead(), Not(HasSubstr("gzip")));
  EXPECT_EQ(guest.HearHead(), WriteChunk('<' + kStars + '>') + WriteChunk(""));
  server.HearHead();
  server.Say(Coded("br", "unreadable"));
  EXPECT_THAT(guest.HearAll(), IsRefusal(502, "failed", "content coding"));
}

TEST_F(Secrets, LeaveTheCodingsOfOtherHostsAlone) {
  names["other.test"] = {"93.184.216.1"};
  Start(Concat(kSecretRule, "[[network.rules]]\nhost = 'other.test'\nmethods = ['GET']"));
  Peer guest = Direct("other.test", 80);
  guest.Say("GET / HTTP/1.1\r\nHost: other.test\r\nAccept-Encoding: br\r\n\r\n");
  Peer server = Accept();
  EXPECT_THAT(server.HearHead(), HasSubstr("Accept-Encoding: br"));
  server.Say(Coded("br", "packed"));
  EXPECT_EQ(guest.HearUntil("packed"), Coded("br", "packed"));
}

TEST_F(Secrets, CannotBeGuessedFromWhatAnUpgradedConnectionHoldsBack) {
  Start(kSecretRule);
  const std::string upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\n";
  Peer guest = ConnectInside();
  guest.Say(Get("/", upgrade));
  Peer server = AcceptTls();
  server.HearHead();
  server.Say(Concat("HTTP/1.1 101 Go\r\n", upgrade, "\r\n", kSecret, " canary-"));
  guest.HearHead();
  EXPECT_EQ(guest.HearUntil("-"), kStars + " canary-");
  server.Say("4711.");
  EXPECT_EQ(guest.HearUntil("."), "****.");
}

TEST_F(Secrets, ARuleForLocalhostIsFoundByItsAddress) {
  Start(
      "allow = ['127.0.0.1:8000']\n[[network.rules]]\nhost = 'localhost:8000'\n"
      "headers = { X-Key = '${secret:TOKEN}' }");
  Peer guest = Direct("127.0.0.1", 8000);
  guest.Say("GET / HTTP/1.1\r\nHost: localhost:8000\r\n\r\n");
  EXPECT_THAT(Accept().HearHead(), HasSubstr(kSecret));
  EXPECT_THAT(dials, ElementsAre("127.0.0.1:8000"));
}

TEST_F(Secrets, TheSandboxsCertificatesPassStrictChecks) {
  const std::string long_name = std::string(60, 'a') + ".long.api.test";
  Start("[[network.rules]]\nhost = '*'\nmethods = ['GET']");
  const TlsContext trust = Must(TrustOnly(Must(egress->Authorities())));
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(trust.get()), X509_V_FLAG_X509_STRICT);
  SSL_CTX_set_security_level(trust.get(), 3);
  for (const std::string& host : {long_name, std::string("api.test")}) {
    EXPECT_EQ(Direct(host, 443).StartTls(trust, host).Secured(), "");
  }
  EXPECT_THAT(Direct("api.test", 443).StartTls(CompanyTrust(), "api.test").Secured(),
              HasSubstr("not trusted"));
  EXPECT_THAT(Direct("api.test", 443).StartTls(trust, "other.test").Secured(),
              HasSubstr("access denied"));

  for (const char* address : {"192.0.2.1", "2001:db8::1", "::1"}) {
    auto [near, far] = MakeStreamPair(loop);
    Peer client(loop, std::move(near));
    client.StartTls(CompanyTrust(), address);
    EXPECT_EQ(Peer(loop, std::move(far)).ServeTls(Identity(address)), "");
  }
}

TEST_F(Fetch, TakesTheSamePathAndReusesItsLink) {
  Start(kSecretRule);
  auto post = StartFetch(
      Asking("https://api.test/a/../b#part", "POST", R"([["Content-Length","9"],["A"," b"]])"),
      "hi");
  Peer server = AcceptTls();
  EXPECT_EQ(server.HearUntil("hi"),
            Concat("POST /b HTTP/1.1\r\nHost: api.test\r\nA: b\r\nAccept-Encoding: identity\r\n",
                   "Content-Length: 2\r\nX-Key: k ", kSecret, "\r\n\r\nhi"));
  server.Say(kOk);
  const Egress::Parcel reply = Fetched(post);
  EXPECT_EQ(reply.head, R"({"status":200,"reason":"OK","headers":[["Content-Length","2"]]})");
  EXPECT_EQ(reply.body, "ok");

  auto get = StartFetch(Asking("https://api.test?q"));
  EXPECT_THAT(server.HearHead(), StartsWith("GET /?q "));
  server.Say(Coded("gzip", Gzip("one ") + Gzip(std::string(kSecret))));
  EXPECT_EQ(Fetched(get).body, "one " + kStars);
}

TEST_F(Fetch, TellsDenialsFromFailures) {
  refusing = {"93.184.216.1"};
  Start(kAllowApi);
  for (const std::string& head :
       {Asking("http://other.test/"), Asking("file:///etc/passwd"), Asking("http://api.test/a b"),
        Asking("http://api.test/", "GET /"), Asking("http://api.test/", "CONNECT"),
        Asking("http://api.test/", "GET", R"([["A","b\r\nC: d"]])"),
        Asking("http://api.test/", "GET", R"([["Host","other.test"]])"),
        Asking("http://api.test/", "GET", "[1]"), std::string("[]"), std::string("{")}) {
    auto fetch = StartFetch(head);
    EXPECT_THAT(Fetched(fetch).head, StartsWith(R"({"denied":)")) << head;
  }
  EXPECT_THAT(lookups, IsEmpty());
  auto fetch = StartFetch(Asking("http://api.test/"));
  EXPECT_EQ(Fetched(fetch).head, R"({"error":"api.test:80: nobody listens"})");
}

TEST_F(Fetch, RepliesAreBoundedAndWhole) {
  limits.fetch_body = 300'000;
  Start(kAllowApi);
  const auto answer = [this](const std::string& reply) {
    auto fetch = StartFetch(Asking("http://api.test/"));
    Peer server = Accept();
    server.HearHead();
    server.Say("HTTP/1.0" + reply.substr(8));
    return Fetched(fetch);
  };
  const std::string most(limits.fetch_body, 'x');
  EXPECT_TRUE(answer(Coded("gzip", Gzip(most))).body == most);
  EXPECT_THAT(answer(Coded("gzip", Gzip(most + 'x'))).head, HasSubstr("larger than"));
  EXPECT_THAT(answer("HTTP/1.1 200 OK\r\nContent-Length: 300001\r\n\r\n").head,
              HasSubstr("larger than"));
  EXPECT_THAT(answer(Coded("gzip", Gzip(most).substr(0, 50))).head, HasSubstr("corrupt"));
}

TEST_F(Fetch, ACancelledRequestIsLoggedAndClosed) {
  Start(kAllowApi);
  std::optional fetch = StartFetch(Asking("http://api.test/"));
  Peer server = Accept();
  server.HearHead();
  fetch.reset();
  EXPECT_THAT(server.HearAll(), HasSubstr("reset"));
  EXPECT_THAT(Log(), AllOf(HasSubstr(R"("status":null)"), HasSubstr(R"("action":"close")")));
}

}  // namespace
}  // namespace stockade
