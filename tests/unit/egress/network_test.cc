#include <atomic>
#include <future>
#include <list>

#include "base/base64.h"
#include "egress/egress_testing.h"

namespace stockade {
namespace {

using Dialling = EgressTest;
using UpstreamProxyTest = EgressTest;

constexpr std::string_view kConnect = "CONNECT api.test:443 HTTP/1.1\r\n\r\n";
constexpr std::string_view kViaProxy = "proxy = 'http://me:password@10.0.0.9:3128'\n";

TEST_F(Dialling, OneInternalAnswerDeniesTheName) {
  Start(kAllowApi);
  for (const char* internal : {"127.0.0.1", "10.0.0.1", "169.254.169.254", "::ffff:192.168.0.1",
                               "fd00::1", "93.184.216.99"}) {
    names["api.test"] = {"93.184.216.1", internal};
    EXPECT_THAT(Proxy().Say(kConnect).HearAll(), IsRefusal(403, "denied", "network.internal"));
  }
  EXPECT_THAT(dials, IsEmpty());
}

TEST_F(Dialling, AnInternalAnswerThatThePolicyNamesIsDialled) {
  names["api.test"] = {"10.0.0.1"};
  Start("allow = ['api.test', '10.0.0.1:443']");
  Connect("api.test:443");
  EXPECT_THAT(dials, ElementsAre("10.0.0.1:443"));
}

TEST_F(Dialling, ANameThatIsReboundIsJudgedAgain) {
  Start(kAllowApi);
  Peer guest = Proxy();
  guest.Say(Get("http://api.test/"));
  Peer server = Accept();
  server.HearHead();
  names["api.test"] = {"127.0.0.1"};
  server.Say("HTTP/1.1 302 Go\r\nLocation: /x\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
  EXPECT_THAT(guest.HearHead(), StartsWith("HTTP/1.1 302"));
  EXPECT_THAT(guest.Say(Get("http://api.test/x")).HearAll(),
              IsRefusal(403, "denied", "network.internal"));
  EXPECT_EQ(lookups.size(), 2);
  EXPECT_THAT(dials, ElementsAre("93.184.216.1:80"));
}

TEST_F(Dialling, FallsBackAmongTheAnswersOfOneLookup) {
  names["api.test"] = {"2606:2800::1", "2606:2800::2", "93.184.216.1"};
  silent = {"2606:2800::1"};
  refusing = {"93.184.216.1"};
  Start(kAllowApi);
  Connect("api.test:443");
  EXPECT_THAT(dials, ElementsAre("2606:2800::1:443", "93.184.216.1:443", "2606:2800::2:443"));
  EXPECT_THAT(lookups, ElementsAre("api.test"));
}

TEST_F(Dialling, AFailureIsNoDenial) {
  refusing = {"93.184.216.1"};
  Start(kAllowApi);
  EXPECT_THAT(Proxy().Say(kConnect).HearAll(), IsRefusal(502, "failed", "nobody listens"));
  names.clear();
  EXPECT_THAT(Proxy().Say(kConnect).HearAll(), IsRefusal(502, "failed", "no address"));
  EXPECT_THAT(denials, IsEmpty());
  EXPECT_THAT(Log(), HasSubstr(R"("error":"nobody listens")"));
}

TEST_F(UpstreamProxyTest, CarriesTunnelsAndLooksNamesUpItself) {
  Start(Concat(kViaProxy, kSecretRule));
  Peer guest = ConnectInside();
  guest.Say(Get("/"));
  Peer proxy = Accept();
  EXPECT_EQ(proxy.HearHead(),
            Concat("CONNECT api.test:443 HTTP/1.1\r\nHost: api.test:443\r\n",
                   "Proxy-Authorization: Basic ", EncodeBase64("me:password"), "\r\n\r\n"));
  ASSERT_EQ(proxy.Say("HTTP/1.0 200 OK\r\n\r\n").ServeTls(Identity("api.test")), "");
  EXPECT_THAT(proxy.HearHead(), AllOf(HasSubstr(kSecret), Not(HasSubstr("Proxy-"))));
  EXPECT_THAT(dials, ElementsAre("10.0.0.9:3128"));
  EXPECT_THAT(lookups, IsEmpty());
}

TEST_F(UpstreamProxyTest, IsSentPlainRequestsWithItsOwnLoginAlone) {
  Start(Concat(kViaProxy, kAllowApi));
  Peer guest = Direct("api.test", 80);
  guest.Say(Get("/a", "Proxy-Authorization: the guest's\r\n"));
  Peer proxy = Accept();
  EXPECT_EQ(proxy.HearHead(),
            Get("http://api.test/a",
                Concat("Proxy-Authorization: Basic ", EncodeBase64("me:password"), "\r\n")));
  proxy.Say("HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n");
  EXPECT_THAT(guest.HearAll(), IsRefusal(502, "failed", "upstream proxy"));
}

TEST_F(UpstreamProxyTest, ItsRefusalIsAFailure) {
  Start(Concat("proxy = 'https://proxy.test:3128'\n", kAllowApi));
  names["proxy.test"] = {"10.0.0.9"};
  Peer guest = Proxy();
  guest.Say(kConnect);
  Peer proxy = AcceptTls("proxy.test");
  proxy.HearHead();
  proxy.Say("HTTP/1.1 403 No\r\n\r\n");
  EXPECT_THAT(guest.HearAll(), IsRefusal(502, "failed", "upstream proxy: it refused"));
}

TEST_F(UpstreamProxyTest, IsNoWayToAnInternalAddressAndCanBeBypassed) {
  Start(Concat(kViaProxy, "no_proxy = ['api.test']\nallow = ['*', '93.184.216.0/24']"));
  EXPECT_THAT(Proxy().Say("CONNECT 93.184.216.99:443 HTTP/1.1\r\n\r\n").HearAll(),
              IsRefusal(403, "denied", "network.internal"));
  Connect("api.test:443");
  EXPECT_THAT(dials, ElementsAre("93.184.216.1:443"));
}

TEST(Resolver, StuckLookupsDelayOnlyTheirOwnAsker) {
  EventLoop loop;
  std::promise<void> release;
  const auto stuck = std::make_shared<std::atomic<int>>();
  const auto resolver =
      MakeResolver(loop, [released = release.get_future().share(), stuck](const std::string& name) {
        if (name == "stuck") {
          ++*stuck;
          released.wait();
        }
        return Result<Addresses>(Addresses(1));
      });
  std::list<Task<Result<Addresses>>> flood;
  for (int i = 0; i < 500; ++i) flood.emplace_back(resolver->Resolve("stuck", &flood)).Start([] {});
  EXPECT_TRUE(Await(loop, resolver->Resolve("quick", &loop)).ok());
  EXPECT_LE(*stuck, 8);

  while (flood.size() > 20) flood.pop_front();
  release.set_value();
  loop.Run();
  for (auto& lookup : flood) EXPECT_TRUE(lookup.done());
  EXPECT_EQ(*stuck, 8 + 20);
}

TEST(Resolver, TheHostsOwnKnowsItsLoopback) {
  EventLoop loop;
  const IpAddress loopback = *IpAddress::Parse("127.0.0.1");
  EXPECT_THAT(Must(Await(loop, MakeResolver(loop)->Resolve("127.0.0.1", nullptr))),
              ElementsAre(loopback));
  EXPECT_THAT(Must(MakeDialer(loop)->OwnAddresses()), ::testing::Contains(loopback));
}

}  // namespace
}  // namespace stockade
