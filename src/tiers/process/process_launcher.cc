#include "tiers/process/process_launcher.h"

#include <utility>

#include "tiers/linux/agent_launcher.h"
#include "tiers/linux/guest_view.h"
#include "tiers/linux/limits.h"

namespace stockade {
namespace {

class ProcessLauncher final : public AgentLauncher {
 public:
  ProcessLauncher(EventLoop& loop, std::string folder)
      : AgentLauncher(loop, std::move(folder), {.program = "stockade-jail", .cheap = true}) {}

  Tier tier() const override { return Tier::kProcess; }

 private:
  Result<Blueprint> Plan(const Site& site) override {
    Blueprint plan{
        .spec = {.program = std::string(kAgentPath), .redirect_port = site.network.redirect_port}};
    STOCKADE_TRY(plan.controls, PlanLimits(tier(), site.policy, cgroups(), plan.spec));
    STOCKADE_TRY(plan.spec.steps, PlanRoot(site, runtime_folder()));
    return plan;
  }
};

}  // namespace

std::unique_ptr<Launcher> MakeProcessLauncher(EventLoop& loop, std::string runtime_folder) {
  return std::make_unique<ProcessLauncher>(loop, std::move(runtime_folder));
}

}  // namespace stockade
