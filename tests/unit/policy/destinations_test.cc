#include <gtest/gtest.h>

#include <tuple>

#include "base/text.h"
#include "policy/database.h"
#include "policy/host.h"
#include "policy/parsing.h"
#include "policy/request_path.h"

namespace stockade {
namespace {

using enum AddressClass;

IpAddress Address(std::string_view text) {
  const std::optional<IpAddress> address = IpAddress::Parse(text);
  if (!address) throw std::runtime_error(Concat(text, " is no address"));
  return *address;
}

// The next address up (1) or down (-1).
IpAddress Beside(const IpAddress& address, int step) {
  std::vector<uint8_t> bytes(address.bytes().begin(), address.bytes().end());
  for (size_t i = bytes.size(); i-- > 0;) {
    bytes[i] = static_cast<uint8_t>(bytes[i] + step);
    if (bytes[i] != (step > 0 ? 0 : 255)) break;
  }
  return IpAddress::FromBytes(bytes).value_or(IpAddress());
}

TEST(Classify, EachBlockEndsWhereItShould) {
  const std::string ones = ":ffff:ffff:ffff:ffff:ffff:ffff";
  // The class below, the block's ends and class, and the class above.
  const std::vector<std::tuple<AddressClass, std::string, std::string, AddressClass, AddressClass>>
      blocks = {
          {kReserved, "0.0.0.0", "0.255.255.255", kUnspecified, kPublic},
          {kPublic, "10.0.0.0", "10.255.255.255", kPrivate, kPublic},
          {kPublic, "100.64.0.0", "100.127.255.255", kCarrierNat, kPublic},
          {kCarrierNat, "100.100.100.200", "100.100.100.200", kMetadata, kCarrierNat},
          {kPublic, "127.0.0.0", "127.255.255.255", kLoopback, kPublic},
          {kPublic, "168.63.129.16", "168.63.129.16", kMetadata, kPublic},
          {kPublic, "169.254.0.0", "169.254.255.255", kLinkLocal, kPublic},
          {kLinkLocal, "169.254.169.254", "169.254.169.254", kMetadata, kLinkLocal},
          {kPublic, "172.16.0.0", "172.31.255.255", kPrivate, kPublic},
          {kPublic, "192.0.0.0", "192.0.0.255", kReserved, kPublic},
          {kPublic, "192.88.99.0", "192.88.99.255", kTranslated, kPublic},
          {kPublic, "192.168.0.0", "192.168.255.255", kPrivate, kPublic},
          {kPublic, "198.18.0.0", "198.19.255.255", kReserved, kPublic},
          {kPublic, "224.0.0.0", "239.255.255.255", kMulticast, kReserved},
          {kMulticast, "240.0.0.0", "255.255.255.255", kReserved, kUnspecified},
          {kUnspecified, "::1", "::1", kLoopback, kReserved},
          {kReserved, "64:ff9b::", "64:ff9b::ffff:ffff", kTranslated, kReserved},
          {kReserved, "64:ff9b:1::", "64:ff9b:1" + ones.substr(5), kTranslated, kReserved},
          {kReserved, "2000::", "3fff:ffff" + ones, kPublic, kReserved},
          {kPublic, "2001::", "2001:0" + ones, kTranslated, kPublic},
          {kPublic, "2002::", "2002:ffff" + ones, kTranslated, kPublic},
          {kReserved, "fc00::", "fdff:ffff" + ones, kPrivate, kReserved},
          {kPrivate, "fd00:ec2::", "fd00:ec2" + ones, kMetadata, kPrivate},
          {kPrivate, "fd20:ce::254", "fd20:ce::254", kMetadata, kPrivate},
          {kReserved, "fe80::", "febf:ffff" + ones, kLinkLocal, kPrivate},
          {kLinkLocal, "fec0::", "feff:ffff" + ones, kPrivate, kMulticast},
          {kPrivate, "ff00::", "ffff:ffff" + ones, kMulticast, kUnspecified},
  };
  for (const auto& [below, first, last, kind, above] : blocks) {
    EXPECT_EQ(Classify(Beside(Address(first), -1)), below) << first;
    EXPECT_EQ(Classify(Address(first)), kind) << first;
    EXPECT_EQ(Classify(Address(last)), kind) << last;
    EXPECT_EQ(Classify(Beside(Address(last), 1)), above) << last;
    if (Address(first).is_v4()) {
      EXPECT_EQ(Classify(Address("::ffff:" + last)), kind) << last;
    }
  }
}

TEST(Classify, KnowsTheHostsOwnAddresses) {
  const std::vector own = {Address("203.0.113.7")};
  EXPECT_EQ(Classify(Address("203.0.113.7"), own), kOwn);
  EXPECT_EQ(Classify(Address("::ffff:cb00:7107"), own), kOwn);
  EXPECT_EQ(Classify(Address("203.0.113.8"), own), kPublic);
  EXPECT_EQ(Classify(Address("::203.0.113.7")), kReserved);
}

TEST(Host, HasOneSpelling) {
  for (const auto& [text, expected] : {std::pair{"API.Example.COM.", "api.example.com"},
                                       {"[2001:DB8:0::1]", "2001:db8::1"},
                                       {"[::ffff:7f00:1]", "127.0.0.1"},
                                       {"1.2.3.4.example", "1.2.3.4.example"},
                                       {"_srv.0xygen", "_srv.0xygen"}}) {
    EXPECT_EQ(Must(Host::Parse(text)).text(), expected);
  }
}

TEST(Host, RefusesWhatResolversReadDifferently) {
  for (const char* text : {"127.1", "2130706433", "0x7f000001", "0X7F.0.0.1", "0177.0.0.1",
                           "1.2.3.04", "1.2.3.256", "1.2.3.4.", "example.0x", "1.2.3.4.5"}) {
    EXPECT_NE(Problem(Host::Parse(text)).find("ambiguous numeric"), std::string::npos) << text;
  }
  for (const std::string& text :
       std::vector<std::string>{"", ".", "a..b", "a.b..", "a b", "a@b", "a/b", "a\n", "[1.2.3.4]",
                                "fe80::1%eth0", "é.fr", "-a.b", std::string("a\0b", 3),
                                std::string("1.2.3.4\0", 8), std::string(64, 'a')}) {
    EXPECT_FALSE(Host::Parse(text).ok()) << text;
  }
  for (const char* text :
       {"a:0", "a:65536", "a:", "a:+1", "a:-1", "a: 1", "a", "::1:80", "[::1]"}) {
    EXPECT_FALSE(Endpoint::Parse(text).ok()) << text;
  }
  EXPECT_EQ(Must(Endpoint::Parse("[::1]", 65535)).ToString(), "[::1]:65535");
}

TEST(HostPattern, GrantsUpToItsEdges) {
  using Texts = std::vector<const char*>;
  const std::vector<std::tuple<const char*, Texts, Texts>> table = {
      {"a.test", {"a.test:80", "A.TEST.:443"}, {"a.test:22", "b.a.test:80", "aa.test:80"}},
      {"*.a.test:443",
       {"b.a.test:443", "c.b.a.test:443"},
       {"a.test:443", "ba.test:443", "b.a.test:80", "b.a.test.x:443"}},
      {"a.test:10-20", {"a.test:10", "a.test:20"}, {"a.test:9", "a.test:21", "a.test:80"}},
      {"a.test:*", {"a.test:1", "a.test:65535"}, {"b.test:1"}},
      {"*", {"a.test:80", "203.0.113.1:443"}, {"a.test:25"}},
      {"203.0.113.64/26:5",
       {"203.0.113.64:5", "203.0.113.127:5", "[::ffff:203.0.113.65]:5"},
       {"203.0.113.63:5", "203.0.113.128:5", "203.0.113.64:6"}},
      {"[2001:db8::]/33:5", {"[2001:db8:7fff::1]:5"}, {"[2001:db8:8000::]:5"}},
      {"[::]/0", {"[2001:db8::1]:80"}, {"203.0.113.1:80", "a.test:80"}},
  };
  for (const auto& [text, inside, outside] : table) {
    const HostPattern pattern = Must(HostPattern::Parse(text));
    EXPECT_EQ(pattern.ToString(), text);
    for (const char* to : inside) EXPECT_TRUE(pattern.Grants(Must(Endpoint::Parse(to)))) << to;
    for (const char* to : outside) EXPECT_FALSE(pattern.Grants(Must(Endpoint::Parse(to)))) << to;
  }
  for (const char* text : {"2001:db8::/32:5", "[2001:db8::/32]:5"}) {
    EXPECT_EQ(Must(HostPattern::Parse(text)).ToString(), "[2001:db8::]/32:5");
  }
  EXPECT_FALSE(HostPattern().Grants({Host(), 80}));
}

TEST(RequestPath, IsNormalised) {
  for (const auto& [target, expected] : {std::pair{"/a/./b/../c", "/a/c"},
                                         {"/a/%2e%2E/b", "/b"},
                                         {"/../..", "/"},
                                         {"/a/b/..", "/a/"},
                                         {"/%61%2f%7e", "/a%2F~"},
                                         {"/a\\b/é", "/a%5Cb/%C3%A9"},
                                         {"/100%", "/100%25"},
                                         {"/%%32%65", "/%252e"},
                                         {"/a//b?x=/../%2e", "/a//b?x=/../%2e"}}) {
    EXPECT_EQ(Must(RequestPath::Parse(target)).ToString(), expected);
    EXPECT_EQ(Must(RequestPath::Parse(expected)).ToString(), expected);
  }
  for (const char* target : {"", "a", "*", "/a b", "/a?\r\n", "/a#b"}) {
    EXPECT_FALSE(RequestPath::Parse(target).ok()) << target;
  }
}

TEST(RequestPath, KnowsWhereServersDiffer) {
  for (const char* target : {"/a/..%2Fb", "/a/..\\b", "/a/..;x/b", "/a/%252e%252e/b", "/a/..%20/b",
                             "/a%00", "/a/%c0%ae%c0%ae/b"}) {
    EXPECT_TRUE(Must(RequestPath::Parse(target)).IsAmbiguous()) << target;
  }
  for (const char* target : {"/@scope%2fname", "/a..b/...", "/a;b", "/a?x=..%2F", "/é%20"}) {
    EXPECT_FALSE(Must(RequestPath::Parse(target)).IsAmbiguous()) << target;
  }
}

TEST(PathPattern, MatchesBySegment) {
  for (const auto& [glob, target, matches] : {std::tuple{"/a/**", "/a/b/c?d", true},
                                              {"/a/**", "/a/", true},
                                              {"/a/**", "/a", false},
                                              {"/a/**", "/ab/c", false},
                                              {"/a/**", "/A/b", false},
                                              {"/a/*/c", "/a/b%20b/c", true},
                                              {"/a/*/c", "/a/b/b/c", false},
                                              {"/a/*/c", "/a/b%2fb/c", false},
                                              {"/*.txt", "/key;.txt", false},
                                              {"/a.txt", "/a-txt", false},
                                              {"/a/**/c", "/a/c", true},
                                              {"/a/**/c", "/a/b/b/c", true},
                                              {"/a/**/c", "/a/bc", false},
                                              {"/é(1)", "/%c3%a9(1)", true},
                                              {"get /a", "/a", true},
                                              {"POST /a", "/a", false}}) {
    EXPECT_EQ(Must(PathPattern::Parse(glob)).Matches("GET", Must(RequestPath::Parse(target))),
              matches)
        << glob << ' ' << target;
  }
}

TEST(DatabaseUrl, ReadsWhatLibpqDoes) {
  const DatabaseUrl url = Must(DatabaseUrl::Parse(
      "postgresql+psycopg://ann:p%40ss:@x@[::1]:6432/my%20db?sslmode=verify-ca&connect_timeout=3"));
  EXPECT_EQ(Concat(url.user, ' ', url.password, ' ', url.server.ToString(), ' ', url.database),
            "ann p@ss:@x [::1]:6432 my db");
  EXPECT_EQ(url.ssl_mode, SslMode::kVerifyCa);
  EXPECT_EQ(url.connect_timeout, std::chrono::seconds(3));

  const DatabaseUrl plain = Must(DatabaseUrl::Parse("postgres://ann@db"));
  EXPECT_EQ(Concat(plain.server.ToString(), ' ', plain.database), "db:5432 ann");
  EXPECT_EQ(plain.ssl_mode, SslMode::kPrefer);
  EXPECT_EQ(Must(DatabaseUrl::Parse("postgres:///x?user=a&host=/run&port=7")).socket,
            "/run/.s.PGSQL.7");
}

TEST(DatabaseUrl, ErrorsQuoteNothing) {
  for (const char* text :
       {"mysql://a:canary@db/x", "host=db password=canary", "postgres://a:canary/x@db/x",
        "postgres://a:canary?x@db", "postgres://a@db?canary=1", "postgres://a@db?sslmode=canary",
        "postgres://a@canary,other/x", "postgres://canary/x", "postgres://a:canary%00@db"}) {
    const Result<DatabaseUrl> url = DatabaseUrl::Parse(text);
    EXPECT_FALSE(url.ok()) << text;
    EXPECT_EQ(Problem(url).find("canary"), std::string::npos) << text;
  }
}

}  // namespace
}  // namespace stockade
