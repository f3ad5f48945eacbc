#include "tiers/docker/keeper/find_agent.h"

#include <unistd.h>

#include <string>

#include "jail/kernel_files.h"

namespace stockade::docker {

Result<pid_t> FindAgent(std::string_view container) {
  if (geteuid() != 0) return Failure{ErrorCode::kTierUnavailable, "it takes root"};
  const Fd processes = jail::OpenFolder("/proc");
  for (const std::string& name : jail::ListFolder("/proc")) {
    const std::optional<uint64_t> number = jail::LeadingNumber(name);
    if (number && !container.empty() &&
        jail::ReadText(name + "/comm", processes.get()) == "stockade-agent\n" &&
        jail::ReadText(name + "/cgroup", processes.get()).find(container) != std::string::npos) {
      return static_cast<pid_t>(*number);
    }
  }
  return Failure{ErrorCode::kTierUnavailable, "the container's processes are not among ours"};
}

}  // namespace stockade::docker
