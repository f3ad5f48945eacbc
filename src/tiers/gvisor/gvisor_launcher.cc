#include "tiers/gvisor/gvisor_launcher.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "environment/host.h"
#include "tiers/gvisor/bundle.h"
#include "tiers/linux/agent_launcher.h"
#include "tiers/linux/guest_view.h"
#include "tiers/linux/limits.h"

namespace stockade {
namespace {

// As it is named, and so perhaps a link. Empty if there is none.
std::string FindRunsc() {
  std::string chosen = environment::Variable("STOCKADE_RUNSC");
  if (chosen.find('/') != std::string::npos) return chosen;
  return environment::FindProgram(chosen.empty() ? "runsc" : chosen);
}

class GvisorLauncher final : public AgentLauncher {
 public:
  GvisorLauncher(EventLoop& loop, std::string folder)
      : AgentLauncher(loop, std::move(folder), {.program = "stockade-jail"}) {}

  Tier tier() const override { return Tier::kGvisor; }

  std::vector<std::string> HostPrograms() const override {
    std::vector<std::string> paths = AgentLauncher::HostPrograms();
    if (std::string runsc = FindRunsc(); !runsc.empty()) paths.push_back(std::move(runsc));
    return paths;
  }

 private:
  Result<Blueprint> Plan(const Site& site) override {
    const std::string named = FindRunsc();
    const std::string runsc = environment::RealPath(named);
    if (runsc.empty() || access(runsc.c_str(), X_OK) != 0) {
      return Failure{
          ErrorCode::kTierUnavailable,
          Concat("the gvisor tier needs runsc, and ",
                 named.empty() ? "there is none on the PATH" : named + " is no program",
                 ". Install a release of July 2024 or later (`apt-get install runsc`; on Debian 12 "
                 "add `-t bookworm-backports`), or name one in STOCKADE_RUNSC")};
    }
    Blueprint plan{.spec = {.runtime = true},
                   .guards = {.memory = true, .disk = true, .processes = true}};
    plan.remedy =
        Concat("The gvisor tier needs ", named, " to be a static runsc of July 2024 or later");
    jail::Spec& spec = plan.spec;
    STOCKADE_TRY(plan.controls, PlanLimits(tier(), site.policy, cgroups(), spec));
    AddRoomForGvisor(spec);
    std::ranges::replace(plan.controls, "cgroup_processes", "rlimit_processes");
    plan.controls.insert(plan.controls.begin(), {"gvisor", "namespaces", "read_only_root",
                                                 "no_capabilities", "no_new_privs", "seccomp"});
    if (site.network.redirect_port != 0) plan.controls.emplace_back("no_packet_filter");

    STOCKADE_TRY(auto root, PlanRoot(site, runtime_folder()));
    PlanBundle(runsc, std::move(root), site.policy.monitor.trace, spec);
    return plan;
  }
};

}  // namespace

std::unique_ptr<Launcher> MakeGvisorLauncher(EventLoop& loop, std::string runtime_folder) {
  return std::make_unique<GvisorLauncher>(loop, std::move(runtime_folder));
}

}  // namespace stockade
