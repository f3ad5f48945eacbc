// Calls, approvals, requests, forks and time, in any order, on the gates of one family.
#include <deque>
#include <list>

#include "gate/gate_fixture.h"
#include "gate/network_gate.h"
#include "seeded.h"

namespace stockade {
namespace {

using namespace std::chrono_literals;

class Interleavings : public Seeded {
 protected:
  static constexpr size_t kRate = 3;

  void Fork() {
    gates.emplace_back(tools, recorder, clock, policy.network,
                       gates.empty() ? nullptr : &gates[Below(gates.size())]);
  }

  void Take(Gate& gate, Decision decision) {
    if (auto* call = std::get_if<PendingCall>(&decision))
      waiting.emplace_back(&gate, std::move(*call));
    if (const auto* grant = std::get_if<Grant>(&decision)) {
      paid += Value(grant->arguments())["amount"].IntegerOr(0);
      granted_at.push_back(clock.elapsed);
    }
  }

  void Call(Gate& gate) {
    const int64_t amount = static_cast<int64_t>(Below(110)) - 10;
    Take(gate, Must(gate.Admit(1, "pay", Concat(R"({"args": [)", amount, R"(], "kwargs": {}})"))));
  }

  void Answer() {
    if (waiting.empty()) return;
    const auto chosen = std::next(waiting.begin(), static_cast<ptrdiff_t>(Below(waiting.size())));
    auto [gate, call] = std::move(*chosen);
    waiting.erase(chosen);
    if (Below(6) == 0) return;  // It is dropped unanswered.
    const auto verdict = Below(2) == 0 ? Verdict::kApproved : static_cast<Verdict>(Below(5));
    Take(*gate, Must(gate->Resolve(std::move(call), verdict)));
  }

  void Connect(Gate& gate) {
    auto grant = gate.network().AdmitConnection(Must(Endpoint::Parse("a.test:443")));
    if (!grant.ok()) return;
    ++connected;
    open.emplace_back(&gate, *std::move(grant));
  }

  void Upload() {
    if (open.empty()) return;
    auto& [gate, grant] = *std::next(open.begin(), static_cast<ptrdiff_t>(Below(open.size())));
    if (const size_t size = Below(200'000); gate->network().AdmitUpload(grant, size).ok())
      sent += size;
    if (Below(4) == 0) open.pop_front();
  }

  void Step() {
    Gate& gate = gates[Below(gates.size())];
    const size_t choice = Below(20);
    if (choice < 8) return Call(gate);
    if (choice < 11) return Answer();
    if (choice < 13) return Connect(gate);
    if (choice < 16) return Upload();
    if (choice < 17) return Fork();
    clock.elapsed += 1s * Below(9);
  }

  const int64_t max_calls = 5 + static_cast<int64_t>(Below(30));
  const int64_t total = 200 + static_cast<int64_t>(Below(1200));
  const Policy policy = Must(ParseFile(
      Concat("[tools.pay]\napproval = { amount = '>50' }\nrate = '", kRate,
             "/10s'\nmax_calls = ", max_calls, "\ntotal = { amount = ", total,
             " }\n[network]\nallow = ['a.test']\nmax_requests = 20\n", "max_upload = '1MB'")));
  const std::shared_ptr<const Toolset> tools = Must(Toolset::Bind(policy, Value(kTools)));
  TestClock clock;
  Recorder recorder{Must(AuditLog::Open("")), "box", clock};
  std::deque<Gate> gates;
  std::list<std::pair<Gate*, PendingCall>> waiting;
  std::list<std::pair<Gate*, ConnectionGrant>> open;

  std::vector<Duration> granted_at;
  int64_t paid = 0;
  int64_t connected = 0;
  size_t sent = 0;
};

TEST_P(Interleavings, NoneOverspendsOrLosesABudget) {
  Fork();
  for (int step = 0; step < 1500; ++step) Step();
  waiting.clear();

  const auto calls = static_cast<int64_t>(granted_at.size());
  EXPECT_LE(calls, max_calls);
  EXPECT_LE(paid, total);
  EXPECT_TRUE(calls == max_calls || paid > total - 50) << "no budget was reached";
  for (size_t i = kRate; i < granted_at.size(); ++i) {
    EXPECT_GE(granted_at[i] - granted_at[i - kRate], 10s);
  }
  EXPECT_LE(connected, 20);
  EXPECT_LE(sent, 1'000'000);
  for (const Gate& gate : gates) {
    const Json left = gate.Budgets();
    EXPECT_EQ(left["pay"]["calls"].IntegerOr(-1), max_calls - calls);
    EXPECT_EQ(left["pay"]["total"]["amount"].IntegerOr(-1), total - paid);
    EXPECT_EQ(left["network:*"]["requests"].IntegerOr(-1), 20 - connected);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, Interleavings, ::testing::Range(0, 20));

}  // namespace
}  // namespace stockade
