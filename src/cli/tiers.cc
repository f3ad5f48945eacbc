#include "cli/tiers.h"

#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

#include "base/text.h"
#include "environment/cache.h"
#include "tiers/docker/docker_launcher.h"
#include "tiers/gvisor/gvisor_launcher.h"
#include "tiers/microvm/microvm_launcher.h"
#include "tiers/process/process_launcher.h"
#include "tiers/wasm/wasm_launcher.h"

namespace stockade {
namespace {

void PrepareProcess() {
  // If this were inherited as ignored, a child's id could be reused before we signal it.
  (void)std::signal(SIGCHLD, SIG_DFL);
  // A write past `ulimit -f` then fails like any other, and stops only its own run.
  (void)std::signal(SIGXFSZ, SIG_IGN);
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

// Without a cache, each supervisor learns anew.
Baselines::Store BaselinesInCache() {
  const auto load = [](const std::string& name) {
    const Result<std::string> folder = environment::WritableCache("baselines");
    return folder.ok() ? environment::ReadRecord(Concat(*folder, '/', name)) : Json();
  };
  const auto save = [](const std::string& name, const Json& baseline) {
    const Result<std::string> folder = environment::WritableCache("baselines");
    if (folder.ok()) (void)environment::WriteRecord(Concat(*folder, '/', name), baseline);
  };
  return {load, save};
}

}  // namespace

Result<std::vector<Tier>> ParseTiers(const std::vector<std::string>& names) {
  std::vector<Tier> tiers;
  for (const std::string& name : names) {
    STOCKADE_TRY(const Tier tier, ParseTier(name));
    if (std::ranges::count(tiers, tier) == 0) tiers.push_back(tier);
  }
  return tiers;
}

Result<std::unique_ptr<Supervisor>> MakeSupervisor(EventLoop& loop, size_t idle_workers) {
  std::error_code error;
  const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error) {
    return Failure{ErrorCode::kTierUnavailable,
                   Concat("cannot find Stockade's own files (", error.message(), "): mount /proc")};
  }
  PrepareProcess();
  std::vector<std::unique_ptr<Launcher>> launchers;
  const std::string folder = self.parent_path().parent_path() / "lib/stockade";
  launchers.push_back(MakeWasmLauncher(loop, folder, idle_workers));
  launchers.push_back(MakeProcessLauncher(loop, folder));
  launchers.push_back(MakeDockerLauncher(loop, folder));
  launchers.push_back(MakeMicrovmLauncher(loop, folder));
  launchers.push_back(MakeGvisorLauncher(loop, folder));
  return std::make_unique<Supervisor>(loop, std::move(launchers), BaselinesInCache());
}

}  // namespace stockade
