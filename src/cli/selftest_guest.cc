#include "cli/selftest_guest.h"

#include <memory>
#include <utility>

#include "cli/trial.h"

namespace stockade {
namespace {

Failure Stopped() { return {ErrorCode::kClosed, "the self-test was stopped"}; }

class SandboxGuest final : public selftest::Guest {
 public:
  SandboxGuest(EventLoop& loop, const bool& stopped) : loop_(loop), stopped_(stopped) {}

  Status Open(Supervisor& supervisor, const std::shared_ptr<const Profile>& profile) {
    const auto on_call = [this](const ToolRequest& request) {
      ++outcome_.tool_runs;
      Later([this, call = request.call] { sandbox_->Return(call, true, "null"); });
    };
    const auto on_approve = [this](const ToolRequest& request) {
      ++outcome_.approvals_asked;
      Later([this, call = request.call] { sandbox_->Decide(call, approve_); });
    };
    STOCKADE_TRY(sandbox_, OpenAndWait(loop_, supervisor, profile, {on_call, on_approve}));
    return {};
  }

  Result<selftest::Outcome> Run(const selftest::Program& program) override {
    if (stopped_) return Stopped();
    outcome_ = {};
    approve_ = program.approve;
    Result<RunReport> report = Stopped();
    sandbox_->Submit({.code = program.code,
                      .inputs = program.inputs.is_null() ? "" : program.inputs.Dump(),
                      .timeout = program.timeout,
                      .on_done = [this, &report](Result<RunReport> given) {
                        report = std::move(given);
                        loop_.Stop();
                      }});
    loop_.Run();
    STOCKADE_TRY(outcome_.report, std::move(report));
    return std::move(outcome_);
  }

  std::vector<std::string> Controls() const override { return ControlsOf(*sandbox_); }

 private:
  void Later(std::function<void()> answer) {
    loop_.Post([alive = sandbox_->lifetime(), answer = std::move(answer)] {
      if (!alive.expired()) answer();
    });
  }

  EventLoop& loop_;
  const bool& stopped_;
  bool approve_ = false;
  selftest::Outcome outcome_;
  std::unique_ptr<Sandbox> sandbox_;
};

}  // namespace

selftest::Opener SandboxOpener(EventLoop& loop, Supervisor& supervisor, Tier tier,
                               const bool& stopped) {
  return [&loop, &supervisor, tier, &stopped](
             Policy policy, const Json& tools) -> Result<std::unique_ptr<selftest::Guest>> {
    if (stopped) return Stopped();
    STOCKADE_TRY(const auto profile, Profile::Make(std::move(policy), tools, NameOf(tier)));
    auto guest = std::make_unique<SandboxGuest>(loop, stopped);
    STOCKADE_CHECK(guest->Open(supervisor, profile));
    return guest;
  };
}

}  // namespace stockade
