// What a real server and real clients will not do. The rest is tested against both, in Python.
#include "egress/postgres/session.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "egress/network.h"
#include "egress/postgres/message.h"
#include "egress/stream_testing.h"
#include "gate/gate.h"
#include "gate/network_gate.h"
#include "policy/parsing.h"

namespace stockade::postgres {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// Whatever is dialled is a server in memory, which has already said all that it will.
class ScriptedDialer : public Dialer {
 public:
  ScriptedDialer(EventLoop& loop, std::string script) : loop_(loop), script_(std::move(script)) {}

  Task<Result<std::unique_ptr<Stream>>> Dial(IpAddress /*address*/, uint16_t /*port*/) override {
    auto pair = MakeStreamPair(loop_);
    server_ = std::move(pair.second);
    STOCKADE_CO_CHECK(co_await server_->Write(script_));
    co_return std::move(pair.first);
  }
  Result<Addresses> OwnAddresses() override { return Addresses(); }

 private:
  EventLoop& loop_;
  std::string script_;
  std::unique_ptr<Stream> server_;
};

// All that the guest hears.
std::string Converse(const std::string& said, const std::string& script,
                     std::string_view mode = "disable") {
  EventLoop loop;
  const Clock clock;
  Recorder recorder(Must(AuditLog::Open("")), "box", clock);
  const Policy policy = Must(ParseFile(Concat(
      "[databases.sales]\nurl = 'postgresql://u:canary-4711@127.0.0.1/d?sslmode=", mode, "'")));
  Gate gate(Must(Toolset::Bind(policy, Value("[]"))), recorder, clock, policy.network);
  Network network(loop, nullptr, std::make_unique<ScriptedDialer>(loop, script));
  const Duration brief = std::chrono::milliseconds(100);
  Context context{loop, network, gate.network(), brief, brief};

  auto [guest, proxy] = MakeStreamPair(loop, 3 << 10);
  EXPECT_TRUE(Await(loop, guest->Write(said)).ok());
  EXPECT_FALSE(Await(loop, Serve(context, "sales", std::move(proxy), {})).ok());
  EXPECT_TRUE(context.sessions.empty());
  return Await(loop, ReadToEnd(*guest));
}

std::string Hello() { return FrameFirst(kVersion3, Terminated("")); }

std::string Welcome(std::string_view read_only) {
  const std::string ready = Frame('Z', "I");
  std::string script = Frame('R', Int32(0)) + ready + ready;
  for (const std::string_view shown : {read_only, {"on"}, {"UTF8"}}) {
    script += Frame('D', Concat('\0', '\1', Int32(shown.size()), shown));
  }
  return script + ready + ready;
}

TEST(SessionTest, ASlowGuestIsToldAndDropped) {
  EXPECT_THAT(Converse(Hello().substr(0, 6), ""), HasSubstr("starting up timed out"));
  EXPECT_THAT(Converse(Hello() + Frame('Q', "SELECT 1").substr(0, 8), Welcome("on")),
              HasSubstr("the rest of a message timed out"));
}

TEST(SessionTest, EncryptionIsDeclinedButNotForEver) {
  const std::string request = FrameFirst(kTlsRequest, "");
  EXPECT_THAT(Converse(request + request + request + request, ""), testing::StartsWith("NNNE"));
}

TEST(SessionTest, ANewerClientIsOfferedThisVersion) {
  EXPECT_THAT(Converse(FrameFirst(kVersion3 + 2, Terminated("")), ""),
              testing::StartsWith(Frame('v', Int32(kVersion3) + Int32(0))));
}

TEST(SessionTest, AServerThatIsNotReadOnlyIsNotUsed) {
  EXPECT_THAT(Converse(Hello(), Welcome("off")), HasSubstr("did not take the setting"));
}

TEST(SessionTest, ASilentOrSenselessServerIsExplained) {
  EXPECT_THAT(Converse(Hello(), ""), HasSubstr("the login timed out"));
  EXPECT_THAT(Converse(Hello(), "HTTP/1.1 400"), HasSubstr("too long"));
}

TEST(SessionTest, RequiredTlsIsNeverLeftOut) {
  EXPECT_THAT(Converse(Hello(), "N", "require"), HasSubstr("has no TLS"));
  EXPECT_THAT(Converse(Hello(), "S" + Welcome("on"), "require"), HasSubstr("does not speak"));
}

TEST(SessionTest, AServerCannotSkipItsHalfOfScram) {
  const std::string offer = Frame('R', Int32(10) + Terminated("SCRAM-SHA-256") + '\0');
  EXPECT_THAT(Converse(Hello(), offer + Welcome("on")), HasSubstr("left out a step"));
}

TEST(SessionTest, APasswordThatTheServerQuotesIsHidden) {
  const std::string heard = Converse(Hello(), FrameError("FATAL", {"28P01", "not canary-4711"}));
  EXPECT_THAT(heard, HasSubstr("not ***"));
  EXPECT_THAT(heard, Not(HasSubstr("canary")));
}

}  // namespace
}  // namespace stockade::postgres
