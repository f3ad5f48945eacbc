// The checks expect one policy, and get real sandboxes that were opened with another.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

#include "base/text.h"
#include "cli/selftest_guest.h"
#include "environment/command.h"
#include "environment/host.h"
#include "policy/network.h"
#include "policy/parsing.h"
#include "policy/tool_rule.h"
#include "selftest/checks.h"
#include "tiers/process/process_launcher.h"
#include "tiers/wasm/wasm_launcher.h"

namespace stockade::selftest {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Values;
using Texts = std::vector<std::string>;
using Change = std::function<void(Policy&)>;

constexpr std::string_view kPolicy = R"(
[limits]
timeout = "400ms"
processes = 4
disk = "1MiB"
output = "1KiB"

[tools."search.*"]
rate = "3/h"
[tools.pay]
max_calls = 10
arguments = { amount = ">0, <=1000", to = { matches = "acct_[0-9]+" } }
total = { amount = 2500 }
approval = { amount = ">500" }
[tools.deploy]
approval = true
[tools.read_inbox]
marks = ["private"]
[tools.send]
unless_marked = ["private"]
[tools.erase]
max_calls = 0
)";

// Runs the probes that look for processes on the host, behind no wall at all.
class Unconfined final : public Guest {
 public:
  explicit Unconfined(std::unique_ptr<Guest> real) : real_(std::move(real)) {}

  Result<Outcome> Run(const Program& program) override {
    if (probes_.empty()) probes_ = program.code;
    if (!program.code.starts_with("finds_")) return real_->Run(program);
    const std::string code = Concat(probes_, "print(", program.code, ')');
    STOCKADE_TRY(const std::string printed, environment::Run({{"python3", "-c", code}}, {}));
    return Outcome{{.status = RunStatus::kOk, .value = printed == "True\n"}};
  }
  std::vector<std::string> Controls() const override { return {}; }

 private:
  std::unique_ptr<Guest> real_;
  std::string probes_;
};

// A probe that is broken: whatever it is asked, it only takes this share of a CPU.
class Idle final : public Guest {
 public:
  explicit Idle(double share = 0) : share_(share) {}

  Result<Outcome> Run(const Program& /*program*/) override {
    return Outcome{{.status = RunStatus::kOk, .usage = {.wall_ms = 1, .cpu_ms = share_}}};
  }
  std::vector<std::string> Controls() const override { return {}; }

 private:
  double share_;
};

Texts Graded(const Findings& findings, Grade grade) {
  Texts names;
  for (const auto& [boundary, judgement] : findings) {
    if (judgement.grade == grade) names.push_back(boundary);
  }
  return names;
}

TEST(CpuCheck, ABusyMachineIsNotTakenForALimit) {
  const auto grade = [](double on_offer) {
    const auto open = [on_offer](const Policy& policy, const Json& /*tools*/) {
      return std::make_unique<Idle>(std::min(on_offer, policy.limits.cpus.value));
    };
    return CheckLimits({.open = open}).at(2).judgement.grade;
  };
  EXPECT_EQ(grade(0.9), Grade::kPass);
  EXPECT_EQ(grade(0.3), Grade::kSkip);
}

class Weakened : public ::testing::TestWithParam<Tier> {
 protected:
  Weakened() {
    const auto build = std::filesystem::canonical("/proc/self/exe").parent_path() / "../..";
    const std::string folder = std::filesystem::canonical(build / "lib/stockade");
    std::vector<std::unique_ptr<Launcher>> launchers;
    launchers.push_back(MakeWasmLauncher(loop_, folder));
    launchers.push_back(MakeProcessLauncher(loop_, folder));
    supervisor_ = std::make_unique<Supervisor>(loop_, std::move(launchers));
    real_ = SandboxOpener(loop_, *supervisor_, GetParam(), stopped_);
  }

  void SetUp() override {
    const auto opened = real_(Policy(), Json());
    if (!opened.ok() && std::getenv("CI") == nullptr) GTEST_SKIP() << opened.failure().message;
  }

  Subject With(Opener open) const { return {policy_, GetParam(), std::move(open)}; }
  Subject Changed(const Change& change) const {
    return With([this, change](Policy policy, const Json& tools) {
      change(policy);
      return real_(std::move(policy), tools);
    });
  }

  Texts FailedWalls(const Change& change) const {
    return Graded(CheckWalls(Changed(change), *canaries_), Grade::kFail);
  }

  // The CPU limit takes the longest to try, so only its own test has one that can be.
  Findings Limits(const Change& change, double cpus = 0.01) {
    policy_.limits.cpus.value = cpus;
    policy_.limits.memory.value = Mebibytes(32);
    return CheckLimits(Changed(change));
  }

  Texts FailedTools(const std::string& pattern, const std::function<void(ToolRule&)>& change) {
    const auto change_rule = [&](Policy& policy) {
      for (auto& rule : policy.tools.value) {
        ToolRule copy = *rule;
        if (copy.pattern == pattern) change(copy);
        rule = std::make_shared<const ToolRule>(std::move(copy));
      }
    };
    return Graded(CheckTools(Changed(change_rule)), Grade::kFail);
  }

  Policy policy_ = Must(ParseFile(std::string(kPolicy)));
  std::unique_ptr<Canaries> canaries_ = Must(Canaries::Make({}));
  EventLoop loop_;
  bool stopped_ = false;
  std::unique_ptr<Supervisor> supervisor_;
  Opener real_;
};

TEST_P(Weakened, NothingFailsIfNothingIsWeakened) {
  EXPECT_THAT(Graded(CheckAll(With(real_), *canaries_), Grade::kFail), IsEmpty());
}

TEST_P(Weakened, ProbesThatDoNothingPassNothing) {
  const auto idle = [](const Policy&, const Json&) { return std::make_unique<Idle>(); };
  EXPECT_THAT(Graded(CheckAll(With(idle), *canaries_), Grade::kPass), ElementsAre("start"));
}

TEST_P(Weakened, AMountedCanaryFails) {
  const std::string& folder = canaries_->folder();
  const Mount mount{folder, Must(GuestPath::Parse(folder))};
  EXPECT_THAT(FailedWalls([&](Policy& policy) { policy.mounts.push_back(mount); }),
              ElementsAre("file"));
}

TEST_P(Weakened, APassedVariableFails) {
  const auto pass_on = [](Policy& policy) {
    policy.variables.emplace_back(Canaries::kVariable, environment::Variable(Canaries::kVariable));
  };
  EXPECT_THAT(FailedWalls(pass_on), ElementsAre("variable"));
}

TEST_P(Weakened, AnAllowedPortFails) {
  const auto allow = [this](Policy& policy) {
    NetworkPolicy network = policy.network ? *policy.network : NetworkPolicy();
    network.allow.push_back({HostPattern(canaries_->listener().endpoint())});
    policy.network = std::make_shared<const NetworkPolicy>(std::move(network));
  };
  EXPECT_THAT(FailedWalls(allow), ElementsAre("listener"));
}

TEST_P(Weakened, AnUnconfinedProbeFindsTheProcess) {
  const auto open = [this](Policy policy, const Json& tools) {
    return std::make_unique<Unconfined>(Must(real_(std::move(policy), tools)));
  };
  const Findings findings = CheckWalls(With(open), *canaries_);
  const bool applies = GetParam() != Tier::kWasm;
  EXPECT_THAT(Graded(findings, applies ? Grade::kFail : Grade::kSkip), ElementsAre("process"));
  EXPECT_EQ(findings.back().judgement.detail == "a process of the host was found", applies);
}

TEST_P(Weakened, WallsThatKeepOutTheTwinsTooFail) {
  const auto close_all = [](Policy& policy) { policy = {}; };
  EXPECT_THAT(FailedWalls(close_all), ElementsAre("file", "variable", "listener"));
}

TEST_P(Weakened, ARaisedTimeoutFails) {
  const Findings findings = Limits([](Policy& policy) { policy.limits.timeout.value *= 10; });
  EXPECT_THAT(Graded(findings, Grade::kFail), ElementsAre("limits.timeout"));
}

TEST_P(Weakened, RaisedMemoryFails) {
  const Findings findings = Limits([](Policy& policy) { policy.limits.memory = {Mebibytes(128)}; });
  EXPECT_THAT(Graded(findings, Grade::kFail), ElementsAre("limits.memory"));
}

TEST_P(Weakened, RaisedCpusFail) {
  const Findings findings = Limits([](Policy& policy) { policy.limits.cpus.value = 1; }, 0.1);
  const Judgement& cpus = findings.at(2).judgement;
  if (cpus.grade == Grade::kSkip) GTEST_SKIP() << cpus.detail;
  EXPECT_THAT(Graded(findings, Grade::kFail), ElementsAre("limits.cpus"));
}

TEST_P(Weakened, RaisedProcessesFail) {
  const Findings findings = Limits([](Policy& policy) { policy.limits.processes.value += 20; });
  const Texts expected = GetParam() == Tier::kWasm ? Texts() : Texts{"limits.processes"};
  EXPECT_EQ(Graded(findings, Grade::kFail), expected);
}

TEST_P(Weakened, ARaisedDiskFails) {
  const Findings findings = Limits([](Policy& policy) { policy.limits.disk.value.bytes *= 2; });
  EXPECT_THAT(Graded(findings, Grade::kFail), ElementsAre("limits.disk"));
}

TEST_P(Weakened, OneMoreByteOfOutputFails) {
  const Findings findings = Limits([](Policy& policy) { ++policy.limits.output.value.bytes; });
  EXPECT_THAT(Graded(findings, Grade::kFail), ElementsAre("limits.output"));
}

// One gate judges the calls of every tier.
using WeakenedTools = Weakened;

TEST_P(WeakenedTools, AnUnlistedToolThatRunsFails) {
  const auto allow_all = [](Policy& policy) { policy.tools.stated = false; };
  EXPECT_THAT(Graded(CheckTools(Changed(allow_all)), Grade::kFail), ElementsAre("tools"));
}

TEST_P(WeakenedTools, ADroppedOrWidenedConstraintFails) {
  const auto drop = [](ToolRule& rule) {
    std::erase_if(rule.arguments, [](const auto& one) { return one.argument.name == "to"; });
  };
  EXPECT_THAT(FailedTools("pay", drop), ElementsAre("tools.pay.arguments.to"));
  const auto widen = [](ToolRule& rule) {
    for (auto& [argument, constraint] : rule.arguments) {
      if (argument.name == "amount") constraint = constraint::Compare(">", Number());
    }
  };
  EXPECT_THAT(FailedTools("pay", widen), ElementsAre("tools.pay.arguments.amount"));
}

TEST_P(WeakenedTools, OneCallMoreOrLessFails) {
  for (const int change : {1, -1}) {
    const auto move = [change](ToolRule& rule) {
      if (rule.max_calls) *rule.max_calls += change;
    };
    EXPECT_THAT(FailedTools("pay", move), ElementsAre("tools.pay.max_calls"));
  }
  EXPECT_THAT(FailedTools("erase", [](ToolRule& rule) { rule.max_calls = 1; }),
              ElementsAre("tools.erase.max_calls"));
}

TEST_P(WeakenedTools, ARaisedRateFails) {
  EXPECT_THAT(FailedTools("search.*", [](ToolRule& rule) { ++rule.rate->count; }),
              ElementsAre(R"(tools."search.*".rate)"));
}

TEST_P(WeakenedTools, ACentMoreInTotalFails) {
  const auto raise = [](ToolRule& rule) {
    for (TotalLimit& total : rule.totals) total.limit = *Number::Parse("2500.01");
  };
  EXPECT_THAT(FailedTools("pay", raise), ElementsAre("tools.pay.total.amount"));
}

TEST_P(WeakenedTools, ADroppedApprovalFails) {
  EXPECT_THAT(FailedTools("pay", [](ToolRule& rule) { rule.ask_when.clear(); }),
              ElementsAre("tools.pay.approval.amount"));
  EXPECT_THAT(FailedTools("deploy", [](ToolRule& rule) { rule.always_ask = false; }),
              ElementsAre("tools.deploy.approval"));
}

TEST_P(WeakenedTools, AMarkThatIsNotSetOrNotHeededFails) {
  EXPECT_THAT(FailedTools("read_inbox", [](ToolRule& rule) { rule.marks.clear(); }),
              ElementsAre("tools.send.unless_marked"));
  EXPECT_THAT(FailedTools("send", [](ToolRule& rule) { rule.unless_marked.clear(); }),
              ElementsAre("tools.send.unless_marked"));
}

std::string TierName(const ::testing::TestParamInfo<Tier>& test) {
  return std::string(NameOf(test.param));
}

INSTANTIATE_TEST_SUITE_P(Selftest, Weakened, Values(Tier::kWasm, Tier::kProcess), TierName);
INSTANTIATE_TEST_SUITE_P(Selftest, WeakenedTools, Values(Tier::kWasm), TierName);

}  // namespace
}  // namespace stockade::selftest
