#include "tiers/microvm/microvm_launcher.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <utility>

#include "base/text.h"
#include "environment/host.h"
#include "tiers/linux/agent_launcher.h"
#include "tiers/linux/guest_view.h"
#include "tiers/linux/limits.h"
#include "vm/order.h"

namespace stockade {
namespace {

using environment::Variable;
using jail::Step;

constexpr int64_t kMaxCpus = 32;  // Firecracker's.

// All that stockade-vm may take from the PATH.
constexpr std::array kPrograms = {
    "firecracker", "jailer", "qemu-system-x86_64", "mke2fs",  "lz4",      "xz",
    "zstd",        "gzip",   "apt-cache",          "apt-get", "dpkg-deb", "skopeo"};

// All that stockade-vm, and apt beneath it, need of our environment.
std::vector<std::string> HostVariables() {
  std::vector<std::string> variables;
  for (const char* name :
       {"PATH", "HOME", "XDG_CACHE_HOME", "TMPDIR", "STOCKADE_HYPERVISOR", "STOCKADE_KERNEL",
        "STOCKADE_BOOT_TIMEOUT", "APT_CONFIG", "http_proxy", "https_proxy", "no_proxy"}) {
    if (const std::string value = Variable(name); !value.empty()) {
      variables.push_back(Concat(name, '=', value));
    }
  }
  return variables;
}

std::string Terminal() {
  std::array<char, PATH_MAX> path{};
  return ttyname_r(STDERR_FILENO, path.data(), path.size()) == 0 ? path.data() : "";
}

// Gives the room that they need.
uint64_t PlaceCopies(const Site& site, std::vector<Step>& steps) {
  // After the folders that it lies in, and before what lies in it.
  const auto place = [&steps](Step step) {
    const auto later = [&step](const Step& other) { return other.guest > step.guest; };
    const auto next = std::ranges::find_if(steps, later);
    steps.insert(next, std::move(step));
  };
  uint64_t room = 0;
  for (const Copy& copy : *site.copies) {
    const std::string name = environment::NameIn(copy.store);
    place({Step::Kind::kMount, copy.store, name, true});
    if (!copy.is_file) place({Step::Kind::kMount, copy.guest, name, copy.write});
    room += copy.bytes + site.policy.limits.disk.value.bytes;
  }
  return room;
}

class MicrovmLauncher final : public AgentLauncher {
 public:
  MicrovmLauncher(EventLoop& loop, std::string folder)
      : AgentLauncher(loop, std::move(folder), {.program = "stockade-vm", .copies = true}) {}

  Tier tier() const override { return Tier::kMicrovm; }

  std::vector<std::string> HostPrograms() const override {
    std::vector<std::string> paths = AgentLauncher::HostPrograms();
    // Whether or not they exist, since one that a guest made might be found first.
    for (const std::string& folder : PartsOf(Variable("PATH"), ':')) {
      if (!folder.starts_with('/')) continue;
      for (const char* name : kPrograms) paths.push_back(Concat(folder, '/', name));
    }
    // With the jailer and the libraries that lie beside it.
    for (const std::string& named :
         {Variable("STOCKADE_HYPERVISOR"), environment::FindProgram("firecracker")}) {
      if (!named.starts_with('/')) continue;
      const std::string folder = environment::FolderOf(named);
      paths.insert(paths.end(), {named, folder + "/jailer", folder});
      if (folder.ends_with("/bin")) paths.push_back(environment::FolderOf(folder) + "/lib");
    }
    paths.push_back(Variable("STOCKADE_KERNEL"));
    std::erase(paths, "");
    return paths;
  }

 private:
  Result<Blueprint> Plan(const Site& site) override {
    const Limits& limits = site.policy.limits;
    const jail::CgroupPaths& has = cgroups().parents;
    if (limits.cpus.stated && has.cpu.empty()) {
      return Failure{ErrorCode::kTierUnavailable,
                     Concat("the microvm tier cannot enforce limits.cpus here, because it has no "
                            "cgroup for that. ",
                            cgroups().remedy, ". Or leave the limit out, and the VM has one CPU")};
    }
    Blueprint plan{.spec = {.program = std::string(kAgentPath),
                            .variables = HostVariables(),
                            .patient = true,
                            .memory = MemoryWithRunners(limits),
                            .tasks = TasksWithRunners(limits),
                            .cpus = limits.cpus.value,
                            .disk = limits.disk.value.bytes,
                            .redirect_port = site.network.redirect_port},
                   .controls = {has.cpu.empty() ? "vm_cpus" : "cgroup_cpus"},
                   .guards = {.memory = true, .processes = true}};
    // The VM's first process starts no agent without it.
    if (site.network.redirect_port != 0) plan.controls.emplace_back("packet_filter");
    STOCKADE_TRY(plan.spec.steps, PlanRoot(site, runtime_folder()));
    const vm::Order order{.emulate = site.policy.emulate,
                          .cpus = std::min(GuestCpuCount(limits), kMaxCpus),
                          .copies = PlaceCopies(site, plan.spec.steps),
                          .image = site.environment.image_root,
                          .terminal = Terminal()};
    plan.spec.arguments = {order.Dump()};
    return plan;
  }
};

}  // namespace

std::unique_ptr<Launcher> MakeMicrovmLauncher(EventLoop& loop, std::string runtime_folder) {
  return std::make_unique<MicrovmLauncher>(loop, std::move(runtime_folder));
}

}  // namespace stockade
