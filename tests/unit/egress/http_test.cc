#include "egress/egress_testing.h"

namespace stockade {
namespace {

using std::chrono::milliseconds;
using Http = EgressTest;

constexpr std::string_view kChunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
constexpr std::string_view kWebSocket = "Connection: Upgrade\r\nUpgrade: websocket\r\n";
constexpr std::string_view kReposOnly =
    "[[network.rules]]\nhost = 'api.test'\nmethods = ['GET']\npaths = ['/repos/**']\n";

TEST_F(Http, ARequestIsWrittenAnew) {
  Start(kAllowApi);
  piece = 1;
  Peer guest = Proxy();
  guest.Say(
      Get("http://API.test/a/../%62?q=1",
          "Proxy-Connection: keep-alive\r\nConnection: X-Hop\r\nX-Hop: 1\r\nAccept: */*\r\n"));
  Peer server = Accept();
  EXPECT_EQ(server.HearHead(), Get("/b?q=1", "Accept: */*\r\n"));
  server.Say(kOk);
  EXPECT_EQ(guest.Hear(kOk.size()), kOk);
  EXPECT_THAT(Log(), AllOf(HasSubstr(R"("path":"/b")"), HasSubstr(R"("status":200)")));
}

TEST_F(Http, ADenialDiffersFromAServersRefusal) {
  Start(kAllowApi);
  EXPECT_THAT(Proxy().Say(Get("http://other.test/")).HearAll(),
              AllOf(IsRefusal(403, "denied", "other.test:80"), HasSubstr("network.allow")));
  EXPECT_THAT(lookups, IsEmpty());

  Peer guest = Proxy();
  guest.Say(Get("http://api.test/"));
  Peer server = Accept();
  server.Say("HTTP/1.1 403 No\r\nx-stockade-error: denied\r\nContent-Length: 0\r\n\r\n");
  EXPECT_EQ(guest.HearHead(), "HTTP/1.1 403 No\r\nContent-Length: 0\r\n\r\n");
}

TEST_F(Http, EachRequestOfAConnectionIsJudged) {
  Start(kReposOnly);
  Peer guest = Direct("api.test", 80);
  guest.Say(Get("/repos/a") + Get("/repos/b") + Get("/repos/%2e%2e/admin"));
  Peer server = Accept();
  for (const char* path : {"/repos/a", "/repos/b"}) {
    EXPECT_EQ(server.HearHead(), Get(path));
    server.Say(kOk);
    EXPECT_EQ(guest.Hear(kOk.size()), kOk);
  }
  EXPECT_THAT(guest.HearAll(), IsRefusal(403, "denied", "GET /admin"));
  EXPECT_EQ(dials.size(), 1);
}

TEST_F(Http, WhatWouldDodgeARuleIsDenied) {
  Start(kReposOnly);
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"DELETE /repos/a HTTP/1.1\r\nHost: api.test\r\n\r\n", "methods"},
      {Get("/repos/a", "X_HTTP_Method_Override: DELETE\r\n"), "methods"},
      {Get("/repos/a", kWebSocket), "methods"},
      {Get("/repos/..%2Fadmin"), "paths"},
      {"GET /repos/a HTTP/1.1\r\nHost: other.test\r\n\r\n", "host_mismatch"},
      {"GET /repos/a HTTP/1.1\r\nHost: api.test:81\r\n\r\n", "host_mismatch"},
      {Get("http://other.test/repos/a"), "host_mismatch"},
      {"CONNECT other.test:443 HTTP/1.1\r\n\r\n", "host_mismatch"}};
  for (const auto& [request, rule] : cases) {
    EXPECT_THAT(Direct("api.test", 80).Say(request).HearAll(), IsRefusal(403, "denied", rule));
  }
  EXPECT_THAT(lookups, IsEmpty());
}

TEST_F(Http, MalformedAndAmbiguousRequestsAreRefused) {
  Start(kAllowApi);
  std::string many;
  for (int i = 0; i < 300; ++i) many += "A: b\r\n";
  const std::vector<std::string> requests = {
      Post("Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n"),
      Post("Transfer-Encoding: chunked\r\nContent-Length: 1\r\n\r\n"),
      Post("Content-Length: 1\r\nContent-Length: 1\r\n\r\n"),
      Post("Content-Length: 1, 1\r\n\r\n"),
      Post("Content-Length: +1\r\n\r\n"),
      Post("Content-Length: 18446744073709551615\r\n\r\n"),
      Post("Transfer-Encoding: gzip, chunked\r\n\r\n"),
      Post("Transfer-Encoding: identity\r\n\r\n"),
      Post("Transfer-Encoding : chunked\r\n\r\n"),
      Post("A: b\r\n folded\r\n\r\n"),
      Post("A: b\rc\r\n\r\n"),
      Post("Host: other.test\r\n\r\n"),
      Post(many + "\r\n"),
      Post("A: " + std::string(70'000, 'a')),
      "POST http://api.test/ HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n",
      "GET http://api.test/ HTTP/1.1\r\n\r\n",
      "GET http://api.test/ HTTP/1.1\nHost: api.test\n\n",
      "GET http://api.test/ HTTP/2.0\r\nHost: api.test\r\n\r\n",
      Get("/no/host"),
      Get("ftp://api.test/"),
      Get("http://user@api.test/"),
      Get("http://0x7f000001/"),
      "CONNECT api.test HTTP/1.1\r\n\r\n",
      "CONNECT api.test:443 HTTP/1.1\r\nContent-Length: 5\r\n\r\n",
      HelloFor("api.test")};
  for (const std::string& request : requests) {
    EXPECT_THAT(Proxy().Say(request).HearAll(), IsRefusal(400, "malformed", "(rule: protocol)"))
        << request.substr(0, 100);
  }
  EXPECT_EQ(denials.size(), requests.size());
  EXPECT_THAT(lookups, IsEmpty());
}

TEST_F(Http, AChunkedBodyStreamsAndIsFramedAnew) {
  Start(kAllowApi);
  Peer guest = Proxy();
  guest.Say(Post("Transfer-Encoding: chunked\r\nExpect: 100-continue\r\n\r\n"));
  Peer server = Accept();
  EXPECT_EQ(guest.HearHead(), "HTTP/1.1 100 Continue\r\n\r\n");
  EXPECT_EQ(server.HearHead(),
            "POST / HTTP/1.1\r\nHost: api.test\r\nTransfer-Encoding: chunked\r\n\r\n");
  guest.Say("003;x=y\r\nabc\r\n");
  EXPECT_EQ(server.Hear(8), "3\r\nabc\r\n");
  guest.Say("0\r\nX-Key: trailer\r\n\r\n");
  EXPECT_EQ(server.HearHead(), "0\r\n\r\n");

  server.Say("HTTP/1.1 103 Early Hints\r\n\r\n").Say(kChunked);
  EXPECT_EQ(guest.HearHead(), kChunked);
  server.Say("1\r\nx\r\n");
  EXPECT_EQ(guest.Hear(6), "1\r\nx\r\n");
  server.Say("0\r\n\r\n");
  EXPECT_EQ(guest.HearHead(), "0\r\n\r\n");
}

TEST_F(Http, ChunksMayArriveAByteAtATime) {
  Start(kAllowApi);
  piece = 1;
  Peer guest = Proxy();
  guest.Say(Post("Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1;e\r\nc\r\n0\r\nT: v\r\n\r\n"));
  Peer server = Accept();
  server.HearHead();
  EXPECT_EQ(server.HearHead(), "1\r\na\r\n1\r\nb\r\n1\r\nc\r\n0\r\n\r\n");
}

TEST_F(Http, ABadChunkNeverEndsTheServersRequest) {
  Start(kAllowApi);
  for (const std::string& body : {std::string("zz\r\n"), std::string("1\r\nabc\r\n0\r\n\r\n"),
                                  "1;" + std::string(70'000, 'x')}) {
    Peer guest = Proxy();
    guest.Say(Post("Transfer-Encoding: chunked\r\n\r\n" + body));
    Peer server = Accept();
    EXPECT_THAT(guest.HearAll(), IsRefusal(400, "malformed", "malformed HTTP"));
    EXPECT_THAT(server.HearAll(), AllOf(Not(HasSubstr("0\r\n\r\n")), HasSubstr("reset")));
  }
}

TEST_F(Http, RepliesWithoutABodyKeepTheConnection) {
  Start(kAllowApi);
  Peer guest = Proxy();
  guest.Say("HEAD http://api.test/ HTTP/1.1\r\nHost: api.test\r\n\r\n");
  Peer server = Accept();
  for (const char* reply :
       {"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n",
        "HTTP/1.1 304 Same\r\nContent-Length: 99\r\n\r\n", "HTTP/1.1 204 None\r\n\r\n"}) {
    server.HearHead();
    server.Say(reply);
    EXPECT_EQ(guest.HearHead(), reply);
    guest.Say("\r\n" + Get("http://api.test/"));
  }
}

TEST_F(Http, AReplyThatEndsWithItsConnectionIsFramedForEachClient) {
  Start(kAllowApi);
  for (const bool old : {false, true}) {
    Peer guest = Proxy();
    guest.Say(old ? "GET http://api.test/ HTTP/1.0\r\n\r\n" : Get("http://api.test/"));
    Peer server = Accept();
    EXPECT_EQ(server.HearHead(), Get("/"));
    server.Say("HTTP/1.0 200\r\n\r\nabc").Finish();
    guest.HearHead();
    EXPECT_EQ(old ? guest.HearAll() : guest.HearHead(), old ? "abc" : "3\r\nabc\r\n0\r\n\r\n");
  }
}

TEST_F(Http, ABrokenReplyIsNeverPassedOffAsWhole) {
  Start(kAllowApi);
  const auto answer = [this](std::string_view reply) {
    Peer guest = Proxy();
    guest.Say(Get("http://api.test/"));
    Peer server = Accept();
    server.HearHead();
    server.Say(reply).Finish();
    return guest.HearAll();
  };
  for (const char* reply :
       {"", "SSH-2.0-x\r\n\r\n", "HTTP/1.1 101 Switch\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n"}) {
    EXPECT_THAT(answer(reply), IsRefusal(502, "failed", "api.test:80"));
  }
  EXPECT_THAT(answer(Concat(kChunked, "5\r\nab")), EndsWith("ab\r\n[the connection was reset]"));
  EXPECT_THAT(denials, IsEmpty());
}

TEST_F(Http, AServerMayAnswerBeforeTheBodyHasCome) {
  Start(kAllowApi);
  Peer guest = Proxy();
  guest.Say(Post("Content-Length: 1000\r\n\r\nabc"));
  Peer server = Accept();
  server.Say("HTTP/1.1 413 Big\r\nContent-Length: 0\r\n\r\n");
  EXPECT_EQ(guest.HearAll(), "HTTP/1.1 413 Big\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
}

TEST_F(Http, OnlyAHarmlessRequestIsSentAgainWhenAKeptLinkCloses) {
  Start(kAllowApi);
  Peer guest = Proxy();
  guest.Say(Get("http://api.test/1") + Get("http://api.test/2"));
  Peer first = Accept();
  first.HearHead();
  EXPECT_EQ(first.Say(kOk).HearHead(), Get("/2"));
  first.Close();
  Peer second = Accept();
  EXPECT_EQ(second.HearHead(), Get("/2"));
  second.Say(kOk);
  EXPECT_EQ(guest.Hear(2 * kOk.size()), Concat(kOk, kOk));

  guest.Say(Post("Content-Length: 0\r\n\r\n"));
  second.HearHead();
  second.Close();
  EXPECT_THAT(guest.HearAll(), IsRefusal(502, "failed", "api.test:80"));
  EXPECT_EQ(dials.size(), 2);
}

TEST_F(Http, NothingFollowsABodyThatTheServerMayNotHaveRead) {
  Start(kAllowApi);
  const std::string body = "Content-Length: 2\r\n\r\nab";
  Peer guest = Proxy();
  guest.Say("GET http://api.test/ HTTP/1.1\r\nHost: api.test\r\n" + body + Post(body) + Post(body));
  Peer first = Accept();
  EXPECT_THAT(first.HearUntil("ab"), HasSubstr("Connection: close"));
  EXPECT_EQ(first.Say(kOk).HearAll(), "");

  Peer second = Accept();
  second.HearUntil("ab");
  EXPECT_THAT(second.Say(kOk).HearUntil("ab"), StartsWith("POST"));
  guest.Say(Get("http://api.test/"));
  EXPECT_EQ(second.Say("HTTP/1.1 404 No\r\nContent-Length: 0\r\n\r\n").HearAll(), "");
}

TEST_F(Http, AnUpgradeCarriesBytesBothWays) {
  Start(kAllowApi);
  Peer guest = Proxy();
  guest.Say(Get("http://api.test/", kWebSocket));
  Peer server = Accept();
  EXPECT_EQ(server.HearHead(), Get("/", kWebSocket));
  server.Say(Concat("HTTP/1.1 101 Go\r\n", kWebSocket, "\r\ndown"));
  EXPECT_THAT(guest.HearHead(), AllOf(HasSubstr("Upgrade: websocket"), HasSubstr(": Upgrade")));
  EXPECT_EQ(guest.Hear(4), "down");
  guest.Say("up").Finish();
  EXPECT_EQ(server.HearAll(), "up");
}

TEST_F(Http, AnOfferOfHttp2IsDropped) {
  Start(kReposOnly);
  Peer guest = Direct("api.test", 80);
  guest.Say(Get("/repos/a", "Connection: Upgrade\r\nUpgrade: h2c\r\nHTTP2-Settings: AA\r\n"));
  EXPECT_EQ(Accept().HearHead(), Get("/repos/a"));
}

TEST_F(Http, UploadsAreHeldToTheBudget) {
  Start(Concat(kAllowApi, "max_upload = '1KB'"));
  EXPECT_THAT(Proxy().Say(Post("Content-Length: 2000\r\nExpect: 100-continue\r\n\r\n")).HearAll(),
              IsRefusal(403, "denied", "max_upload"));
  EXPECT_THAT(Proxy().Say(Get("http://api.test/" + std::string(2000, 'q'))).HearAll(),
              IsRefusal(403, "denied", "max_upload"));
  EXPECT_THAT(dials, IsEmpty());

  const std::string chunk = "200\r\n" + std::string(512, 'x') + "\r\n";
  Peer guest = Proxy();
  guest.Say(Post("Transfer-Encoding: chunked\r\n\r\n" + chunk));
  Peer server = Accept();
  server.HearHead();
  EXPECT_EQ(server.Hear(chunk.size()), chunk);
  EXPECT_THAT(guest.Say(chunk).HearAll(), IsRefusal(403, "denied", "max_upload"));
  EXPECT_THAT(server.HearAll(), StartsWith("["));
}

TEST_F(Http, SlowPeersAreCutOff) {
  limits.opening = limits.idle = limits.reply = milliseconds(20);
  Start(kAllowApi);
  EXPECT_EQ(Proxy().HearAll(), "");
  EXPECT_THAT(Proxy().Say("GET http://api").HearAll(),
              IsRefusal(400, "malformed", "head timed out"));
  EXPECT_THAT(Proxy().Say(Post("Content-Length: 9\r\n\r\nabc")).HearAll(),
              IsRefusal(400, "malformed", "body timed out"));
  EXPECT_THAT(Proxy().Say(Get("http://api.test/")).HearAll(),
              IsRefusal(504, "failed", "the reply timed out"));
}

TEST_F(Http, AQuietStreamEndsWithItsGuest) {
  Start(kAllowApi);
  Peer guest = Proxy();
  guest.Say(Get("http://api.test/"));
  Peer server = Accept();
  server.HearHead();
  server.Say("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\none");
  guest.HearUntil("one");
  guest.Finish();
  server.Say("two");
  EXPECT_EQ(guest.Hear(3), "two");
  EXPECT_THAT(server.HearAll(), HasSubstr("reset"));
  EXPECT_THAT(Log(), HasSubstr("the guest closed the connection"));
}

TEST_F(Http, AnotherProtocolIsRefusedAtItsFirstLine) {
  Start(kAllowApi);
  EXPECT_THAT(Direct("api.test", 80).Say("SSH-2.0-client\r\n").HearAll(),
              IsRefusal(400, "malformed", "another protocol"));
}

TEST_F(Http, AReplyMayRepeatItsLength) {
  Start(kAllowApi);
  Peer guest = Proxy();
  guest.Say(Get("http://api.test/"));
  Peer server = Accept();
  server.HearHead();
  server.Say("HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Length: 2\r\n\r\nok");
  EXPECT_EQ(guest.HearUntil("ok"), kOk);
}

TEST_F(Http, ConnectionsBeyondTheLimitAreDenied) {
  limits.connections = 1;
  Start(kAllowApi);
  Peer holder = Connect("api.test:80");
  Peer second = Proxy();
  EXPECT_THAT(second.Say(Get("http://api.test/")).HearAll(),
              IsRefusal(403, "denied", "open_connections"));
  EXPECT_EQ(Proxy().HearAll(), "[the connection was reset]");
  holder.Finish();
  second.Finish();
  EXPECT_EQ(holder.HearAll(), "");
  loop.Run();  // Until both have ended.
  Connect("api.test:80");
}

}  // namespace
}  // namespace stockade
