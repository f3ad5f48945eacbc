#include "egress/egress_testing.h"

namespace stockade {
namespace {

using Tunnel = EgressTest;

// The same hello, in records of one byte each.
std::string Shredded(const std::string& hello) {
  std::string records;
  for (const char byte : hello.substr(5)) records += Concat(hello.substr(0, 3), '\0', '\1', byte);
  return records;
}

std::string Alert(char description) { return {21, 3, 3, 0, 2, 2, description}; }

TEST_F(Tunnel, TlsPassesUntouchedWhereNoRuleReadsRequests) {
  Start(kAllowApi);
  for (const bool proxied : {true, false}) {
    Peer guest = proxied ? Connect("api.test:443") : Direct("api.test", 443);
    guest.StartTls(CompanyTrust(), "api.test");
    Peer server = AcceptTls();
    ASSERT_EQ(guest.Secured(), "");
    guest.Say("up").Finish();
    EXPECT_EQ(server.HearAll(), "up");
    server.Say("down").Finish();
    EXPECT_EQ(guest.HearAll(), "down");
  }
  EXPECT_EQ(Must(egress->Authorities()), Must(company.Pem()));
}

TEST_F(Tunnel, TheServerNameMustAgreeHoweverTheHelloIsSplit) {
  Start(kAllowApi);
  piece = 1;
  for (const std::string& hello : {HelloFor("other.test"), Shredded(HelloFor("other.test"))}) {
    Peer guest = Connect("api.test:443");
    Peer server = Accept();
    EXPECT_EQ(guest.Say(hello).HearAll(), Alert(49));
    guest.Finish();
    EXPECT_THAT(server.HearAll(), StartsWith("["));
  }
  for (const std::string& hello : {Shredded(HelloFor("API.test")), HelloFor("192.0.2.1")}) {
    Peer guest = Connect("api.test:443");
    guest.Say(hello);
    EXPECT_EQ(Accept().Hear(hello.size()), hello);
  }
  EXPECT_THAT(denials, ElementsAre("host_mismatch", "host_mismatch"));
}

TEST_F(Tunnel, MalformedAndSlowHellosAreRefused) {
  limits.opening = std::chrono::milliseconds(20);
  Start(kAllowApi);
  const std::string hello = HelloFor("api.test");
  std::string overlong = hello;
  overlong[hello.find("api.test") - 1] = 99;
  for (const std::string& bytes : {overlong, hello.substr(0, 50), Alert(0) + hello,
                                   std::string("\x16\x03\x01\x00\x04\x01\xff\xff\xff", 9)}) {
    EXPECT_EQ(Direct("api.test", 443).Say(bytes).HearAll(), Alert(50));
  }
  EXPECT_THAT(denials, ElementsAre("protocol", "protocol", "protocol", "protocol"));
}

TEST_F(Tunnel, TheServerMaySpeakFirst) {
  Start(kAllowApi);
  for (const bool proxied : {true, false}) {
    Peer guest = proxied ? Connect("api.test:25") : Direct("api.test", 25);
    Peer server = Accept();
    server.Say("220 hello\r\n");
    EXPECT_EQ(guest.HearUntil("\n"), "220 hello\r\n");
    guest.Say("EHLO guest\r\n");
    EXPECT_EQ(server.HearUntil("\n"), "EHLO guest\r\n");
  }
}

TEST_F(Tunnel, AGreetingDoesNotLiftTheCheckOfAHello) {
  Start(kAllowApi);
  Peer guest = Connect("api.test:25");
  Peer server = Accept();
  server.Say("hi");
  guest.Hear(2);
  guest.Say(HelloFor("other.test"));
  EXPECT_THAT(server.HearAll(), StartsWith("["));
  EXPECT_THAT(denials, ElementsAre("host_mismatch"));
}

TEST_F(Tunnel, OtherProtocolsPassEvenIfTheyStartLikeHttp) {
  Start(kAllowApi);
  for (const std::string bytes : {"SSH-2.0-x\r\n", "GET key\r\n", "PING", "PRI * HTTP/2.0\r\n"}) {
    Peer guest = Direct("api.test", 25);
    guest.Say(bytes);
    EXPECT_EQ(Accept().Hear(bytes.size()), bytes);
  }
}

TEST_F(Tunnel, HttpInsideIsStillRead) {
  Start(kAllowApi);
  Peer guest = Connect("api.test:25");
  Peer server = Accept();
  guest.Say(Get("/a/./b") + "GET / HTTP/1.1\r\nHost: other.test\r\n\r\n");
  EXPECT_EQ(server.HearHead(), Get("/a/b"));
  server.Say(kOk);
  EXPECT_EQ(guest.Hear(kOk.size()), kOk);
  EXPECT_THAT(guest.HearAll(), IsRefusal(403, "denied", "other.test"));
}

TEST_F(Tunnel, OnlyHttpAndTlsPassOnPort80AndUnderARuleThatReadsRequests) {
  Start(Concat(kAllowApi, "[[network.rules]]\nhost = 'api.test:25'\nmethods = ['GET']"));
  for (const uint16_t port : {25, 80}) {
    EXPECT_THAT(Direct("api.test", port).Say("SSH-2.0-x\r\n\r\n").HearAll(),
                IsRefusal(400, "malformed", "protocol"));
  }
  EXPECT_THAT(dials, IsEmpty());
}

TEST_F(Tunnel, ADenialIsToldInTheGuestsProtocol) {
  Start("");
  EXPECT_THAT(Proxy().Say("CONNECT api.test:443 HTTP/1.1\r\n\r\n").HearAll(),
              IsRefusal(403, "denied", "api.test:443"));
  EXPECT_THAT(Direct("api.test", 80).Say(Get("/")).HearAll(), IsRefusal(403, "denied", "api.test"));
  EXPECT_EQ(Direct("api.test", 443).Say(HelloFor("api.test")).HearAll(), Alert(49));
  EXPECT_EQ(Direct("api.test", 22).Say("SSH-2.0-x\r\n").HearAll(), "[the connection was reset]");
  EXPECT_EQ(denials, std::vector<std::string>(4, "network.allow"));
  EXPECT_THAT(lookups, IsEmpty());
}

TEST_F(Tunnel, ALargeDownloadArrivesWholeAndIsCounted) {
  Start(kAllowApi);
  Peer guest = Connect("api.test:25");
  Peer server = Accept();
  for (char letter = 'a'; letter < 'a' + 20; ++letter) {
    const std::string block(100'000, letter);
    server.Say(block);
    ASSERT_TRUE(guest.Hear(block.size()) == block);
  }
  server.Finish();
  guest.Finish();
  loop.Run();
  EXPECT_THAT(Log(), HasSubstr(R"("received":2000000)"));
}

TEST_F(Tunnel, TheUploadBudgetEndsIt) {
  Start(Concat(kAllowApi, "max_upload = '10B'"));
  Peer guest = Connect("api.test:25");
  Peer server = Accept();
  guest.Say("12345678");
  EXPECT_EQ(server.Hear(8), "12345678");
  guest.Say("12345678");
  EXPECT_THAT(server.HearAll(), StartsWith("["));
  EXPECT_THAT(denials, ElementsAre("network.max_upload"));
}

TEST_F(Tunnel, AMarkClosesWhatItForbids) {
  names["inbox.test"] = {"93.184.216.2"};
  Start(
      "[[network.rules]]\nhost = 'api.test:25'\nunless_marked = ['private']\n"
      "[[network.rules]]\nhost = 'inbox.test:25'\nmarks = ['private']\n");
  Peer open = Connect("api.test:25");
  Peer server = Accept();
  Peer waiting = Proxy();
  waiting.Say(Get("http://api.test:25/"));
  Peer slow = Accept();
  slow.HearHead();

  Peer inbox = Connect("inbox.test:25");
  EXPECT_EQ(open.HearAll(), "[the connection was reset]");
  EXPECT_THAT(server.HearAll(), HasSubstr("reset"));
  EXPECT_THAT(waiting.HearAll(), IsRefusal(403, "denied", "unless_marked"));
  inbox.Say("still open\n");
  EXPECT_EQ(Accept().HearUntil("\n"), "still open\n");
}

}  // namespace
}  // namespace stockade
