#include "tiers/docker/docker_launcher.h"

#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "engine/find_socket.h"
#include "environment/cache.h"
#include "tiers/docker/entry/entry.h"
#include "tiers/docker/keeper/order.h"
#include "tiers/docker/places.h"
#include "tiers/linux/agent_launcher.h"
#include "tiers/linux/guest_view.h"
#include "tiers/linux/limits.h"

namespace stockade {
namespace {

// So that the agent, which polls, meets a growing process before the kernel does.
constexpr uint64_t kGuardsLead = Mebibytes(64).bytes;
constexpr uint64_t kKernelBytesPerName = 1536;

bool IsGvisor(const std::string& runtime) {
  return runtime.find("runsc") != std::string::npos || runtime.find("gvisor") != std::string::npos;
}

// The kernel charges files in memory to the cgroup, and a full disk must not be a memory kill.
uint64_t MemoryForFiles(const jail::Spec& spec, const std::vector<Copy>& copies) {
  const uint64_t disk = spec.disk + (spec.inodes() * kKernelBytesPerName);
  uint64_t sum = disk;
  for (const Copy& copy : copies) {
    sum += copy.bytes + (copy.names * kKernelBytesPerName) + (copy.write ? disk : 0);
  }
  return sum;
}

class DockerLauncher final : public AgentLauncher {
 public:
  DockerLauncher(EventLoop& loop, std::string folder)
      : AgentLauncher(loop, std::move(folder),
                      {.program = "stockade-docker", .cgroups = false, .copies = true}) {}

  Tier tier() const override { return Tier::kDocker; }

 private:
  Result<Blueprint> Plan(const Site& site) override {
    const Limits& limits = site.policy.limits;
    const bool gvisor = IsGvisor(site.policy.docker_runtime);
    docker::Order order{.runtime = site.policy.docker_runtime,
                        .stamp = site.environment.stamp,
                        .cpus_stated = limits.cpus.stated};
    STOCKADE_TRY(order.socket, engine::FindSocket());
    if (const Result<std::string> cache = environment::WritableCache("docker"); cache.ok()) {
      order.cache = *cache;
    }

    jail::Spec spec{.patient = true, .cpus = limits.cpus.value, .disk = limits.disk.value.bytes};
    spec.memory = MemoryWithRunners(limits) + kGuardsLead + MemoryForFiles(spec, *site.copies);
    spec.tasks = TasksWithRunners(limits);
    if (gvisor) AddRoomForGvisor(spec);

    STOCKADE_TRY(spec.steps, PlanRoot(site, runtime_folder()));
    spec.steps.push_back({jail::Step::Kind::kBind, std::string(docker::kEntryPath),
                          runtime_folder() + "/stockade-entry"});
    STOCKADE_CHECK(docker::PlanPlaces(*site.copies, spec, order));
    spec.arguments.insert(spec.arguments.end(), {std::string(kAgentPath), "--stdio"});
    spec.variables = {order.Dump()};

    std::vector<std::string> controls = {"container",       "namespaces",   "read_only_root",
                                         "no_capabilities", "no_new_privs", "seccomp",
                                         "private_proc"};
    if (gvisor) controls.insert(controls.end(), {"gvisor", "rlimit_processes"});
    if (site.network.redirect_port != 0) controls.emplace_back("no_packet_filter");
    // The host's kernel would count, for RLIMIT_NPROC, all processes of the guests' user.
    return Blueprint{
        std::move(spec), std::move(controls), {.memory = true, .disk = true, .processes = gvisor}};
  }
};

}  // namespace

std::unique_ptr<Launcher> MakeDockerLauncher(EventLoop& loop, std::string runtime_folder) {
  return std::make_unique<DockerLauncher>(loop, std::move(runtime_folder));
}

}  // namespace stockade
