// Whatever a client's policy says, all that its sandbox may do the operator's own could do too.
#include <algorithm>
#include <functional>

#include "gate/gate_fixture.h"
#include "gate/network_gate.h"
#include "policy/narrow.h"
#include "policy/node.h"
#include "seeded.h"

namespace stockade {
namespace {

// From the narrowest to the widest.
enum class Leave : uint8_t { kNone, kAskOperator, kFree };
using Attempt = std::function<Leave(Gate&, bool is_clients)>;

Leave TryCall(Gate& gate, bool is_clients, const std::string& tool, const std::string& arguments) {
  Decision decision = Must(gate.Admit(1, tool, R"({"args": [], "kwargs": )" + arguments + '}'));
  Leave leave = Leave::kFree;
  if (auto* call = std::get_if<PendingCall>(&decision)) {
    if (!is_clients || call->askers().outer) leave = Leave::kAskOperator;
    decision = Must(gate.Resolve(std::move(*call), Verdict::kApproved));
  }
  return std::holds_alternative<Grant>(decision) ? leave : Leave::kNone;
}

// As the proxy does: only some connections have their requests read.
Leave TryRequest(Gate& gate, const std::string& to, const std::string& method,
                 const std::string& path) {
  auto grant = gate.network().AdmitConnection(Must(Endpoint::Parse(to)));
  const bool passes =
      grant.ok() &&
      (!grant->must_read_requests() ||
       gate.network().AdmitRequest(*grant, method, Must(RequestPath::Parse(path)), true).ok());
  return passes ? Leave::kFree : Leave::kNone;
}

class Narrowing : public Seeded {
 protected:
  std::string Maybe(std::initializer_list<const char*> lines) {
    return Below(2) == 0 ? OneOf(lines) + '\n' : "";
  }

  std::string AnyPolicy() {
    std::string text = Maybe({"tiers = ['wasm']", "tiers = ['wasm', 'process']"});
    text += Maybe({"limits.memory = '64MiB'", "limits.memory = '1GiB'", "limits.timeout = '5s'"});
    text += Maybe({"mounts = [{ host = '/a', guest = '/a' }]",
                   "mounts = [{ host = '/a', guest = '/a', write = true }]",
                   "mounts = [{ host = '/b', guest = '/a' }]"});
    if (Below(4) != 0) {
      text +=
          "[tools.'mail.read']\nmarks = ['seen']\n" + OneOf({"[tools.pay]\n", "[tools.'p*']\n"});
      text += Maybe({"max_calls = 2", "max_calls = 9", "rate = '3/min'"});
      text += Maybe({"arguments.amount = '<=50'", "arguments.currency = ['EUR']"});
      text += Maybe({"total.amount = 100", "total.amount = 900"});
      text += Maybe({"approval = true", "approval.amount = '>20'", "approval = false"});
      text += Maybe({"unless_marked = ['seen']"});
      text += Maybe({"[tools.'mail.send']", "[tools.'*']"});
    }
    text += Maybe({"[network]\nallow = ['a.test']", "[network]\nallow = ['*.test']",
                   "[network]\nallow = ['a.test:*', 'b.test']\nmax_requests = 3",
                   "[network]\nmax_requests = 9"});
    if (Below(2) == 0) {
      text += "[[network.rules]]\n" + OneOf({"host = 'a.test'\n", "host = '*.test:443'\n"});
      text += Maybe({"methods = ['GET']", "methods = ['GET', 'POST']"});
      text += Maybe({"paths = ['/x/**']", "paths = ['/**']", "max_requests = 2"});
    }
    return text;
  }

  Attempt AnyAttempt() {
    if (Below(2) == 0) {
      return std::bind(TryRequest, std::placeholders::_1,
                       OneOf({"a.test:443", "a.test:22", "b.test:80", "c.example:443"}),
                       OneOf({"GET", "POST", "PUT"}), OneOf({"/x/1", "/y"}));
    }
    if (Below(4) == 0)
      return std::bind(TryCall, std::placeholders::_1, std::placeholders::_2,
                       OneOf({"mail.read", "mail.send"}), "{}");
    return std::bind(TryCall, std::placeholders::_1, std::placeholders::_2, "pay",
                     Concat(R"({"amount": )", Below(99), OneOf({"}", R"(, "currency": "EUR"})"})));
  }

  static void ExpectWithin(const Policy& inner, const Policy& outer) {
    EXPECT_LE(inner.limits.memory.value, outer.limits.memory.value);
    EXPECT_LE(inner.limits.timeout.value, outer.limits.timeout.value);
    for (const Tier tier : inner.tiers.value)
      EXPECT_EQ(std::ranges::count(outer.tiers.value, tier), 1);
    for (const Mount& mount : inner.mounts) {
      EXPECT_TRUE(std::ranges::any_of(outer.mounts, [&mount](const Mount& theirs) {
        return mount.host == theirs.host && mount.guest == theirs.guest &&
               mount.write <= theirs.write;
      }));
    }
  }

  // The other gate sees only what was allowed, so it has spent no more than the client's.
  int CountAllowed(const Policy& inner, const Policy& alone) {
    TestClock clock;
    Recorder recorder(Must(AuditLog::Open("")), "box", clock);
    Gate client(Must(Toolset::Bind(inner, Value(kTools))), recorder, clock, inner.network);
    Gate other(Must(Toolset::Bind(alone, Value(kTools))), recorder, clock, alone.network);
    int allowed = 0;
    for (int step = 0; step < 40; ++step) {
      const Attempt attempt = AnyAttempt();
      if (const Leave leave = attempt(client, true); leave != Leave::kNone) {
        EXPECT_LE(leave, attempt(other, false)) << "at step " << step;
        ++allowed;
      }
    }
    return allowed;
  }
};

TEST_P(Narrowing, NeverAllowsMore) {
  int allowed = 0;
  for (int round = 0; round < 200 && !HasFailure(); ++round) {
    const std::string operators = AnyPolicy();
    const std::string clients = AnyPolicy();
    SCOPED_TRACE(Concat("The operator's:\n", operators, "The client's:\n", clients));
    const OuterPolicy outer{std::make_shared<Policy>(Must(ParseFile(operators))),
                            Must(Node::Read({.data = operators}))};
    const Result<Policy> inner = outer.Narrow({.data = clients});
    if (!inner.ok()) continue;
    ExpectWithin(*inner, *outer.policy);
    allowed += CountAllowed(*inner, *outer.policy);
  }
  EXPECT_GT(allowed, 100);
}

INSTANTIATE_TEST_SUITE_P(Seeds, Narrowing, ::testing::Range(0, 8));

}  // namespace
}  // namespace stockade
