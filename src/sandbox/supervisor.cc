#include "sandbox/supervisor.h"

#include <algorithm>
#include <iterator>
#include <string>
#include <utility>

#include "base/random_name.h"
#include "gate/audit_log.h"
#include "sandbox/server_programs.h"

namespace stockade {
namespace {

Result<std::shared_ptr<const MountTable>> OpenMounts(const Policy& policy,
                                                     const std::vector<Launcher*>& tiers) {
  if (policy.mounts.empty()) return MountTable::Open({}, {});
  // A guest on one tier must not rewrite what the host runs in order to move it to the next.
  std::vector<std::string> programs;
  if (std::ranges::any_of(policy.mounts, &Mount::write)) {
    for (const Launcher* tier : tiers)
      std::ranges::copy(tier->HostPrograms(), std::back_inserter(programs));
    if (policy.image.starts_with('/')) programs.push_back(policy.image);
    std::ranges::copy(ServerPrograms(policy), std::back_inserter(programs));
  }
  std::vector<MountSpec> specs;
  specs.reserve(policy.mounts.size());
  for (const Mount& mount : policy.mounts) specs.push_back({mount.host, mount.guest, mount.write});
  return MountTable::Open(std::move(specs), {policy.path, policy.audit_path, policy.secret_files},
                          FrozenPaths(programs));
}

}  // namespace

Supervisor::Supervisor(EventLoop& loop, std::vector<std::unique_ptr<Launcher>> launchers,
                       Baselines::Store store)
    : loop_(loop), launchers_(std::move(launchers)), baselines_(std::move(store)) {}

Result<std::unique_ptr<Sandbox>> Supervisor::Open(std::shared_ptr<const Profile> profile,
                                                  Owner owner, std::function<void(Status)> on_open,
                                                  Sandbox* parent) {
  if (!profile->toolset->empty() && !owner.on_call) {
    return Failure{ErrorCode::kInvalid, "there are tools, but nothing to call them"};
  }
  STOCKADE_TRY(std::vector<Launcher*> tiers, LaunchersFor(profile->tiers));
  STOCKADE_TRY(std::string id, RandomName(16));  // Many supervisors may share one log.
  STOCKADE_TRY(std::shared_ptr<AuditLog> log, LogAt(profile->policy.audit_path));
  STOCKADE_TRY(std::shared_ptr<const MountTable> mounts, MountsFor(*profile));
  auto sandbox = std::make_unique<Sandbox>(Sandbox::Parts{.loop = loop_,
                                                          .clock = clock_,
                                                          .network = network_,
                                                          .baselines = baselines_,
                                                          .tiers = std::move(tiers),
                                                          .profile = std::move(profile),
                                                          .log = std::move(log),
                                                          .mounts = std::move(mounts),
                                                          .id = std::move(id),
                                                          .owner = std::move(owner),
                                                          .on_open = std::move(on_open),
                                                          .parent = parent});
  if (sandboxes_.size() == sandboxes_.capacity()) ForgetClosed();
  sandboxes_.emplace_back(sandbox->lifetime(), sandbox.get());
  return sandbox;
}

// What a server's client has narrowed away, its next sandbox or another tenant's may still run.
Result<std::shared_ptr<const MountTable>> Supervisor::MountsFor(const Profile& profile) const {
  std::vector<Launcher*> tiers;
  if (profile.policy.outer) {
    tiers.reserve(launchers_.size());
    for (const auto& launcher : launchers_) tiers.push_back(launcher.get());
  } else {
    STOCKADE_TRY(tiers, LaunchersFor(profile.tiers));
  }
  return OpenMounts(profile.policy, tiers);
}

void Supervisor::ForgetClosed() {
  std::erase_if(sandboxes_,
                [](const auto& entry) { return entry.first.expired() || entry.second->closed(); });
}

std::vector<Sandbox*> Supervisor::Sandboxes() {
  ForgetClosed();
  std::vector<Sandbox*> open;
  open.reserve(sandboxes_.size());
  for (const auto& [alive, sandbox] : sandboxes_) open.push_back(sandbox);
  return open;
}

// Shared, so that a lock which is held elsewhere stalls the loop once, and not for each sandbox.
Result<std::shared_ptr<AuditLog>> Supervisor::LogAt(const std::string& path) {
  if (path.empty()) return AuditLog::Open(path);
  std::erase_if(logs_, [](const auto& entry) { return entry.second.expired(); });
  if (std::shared_ptr<AuditLog> shared = logs_[path].lock()) {
    STOCKADE_CHECK(shared->Check());
    return shared;
  }
  STOCKADE_TRY(std::shared_ptr<AuditLog> log, AuditLog::Open(path));
  logs_[path] = log;
  return log;
}

Result<std::vector<Launcher*>> Supervisor::LaunchersFor(const std::vector<Tier>& tiers) const {
  std::vector<Launcher*> found;
  for (const Tier tier : tiers) {
    const auto launcher = std::ranges::find(launchers_, tier, &Launcher::tier);
    if (launcher != launchers_.end()) found.push_back(launcher->get());
  }
  if (!found.empty()) return found;
  return Failure{ErrorCode::kInternal, "this supervisor has none of the policy's tiers"};
}

}  // namespace stockade
