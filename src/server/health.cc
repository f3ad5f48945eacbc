#include "server/health.h"

#include <chrono>
#include <utility>

#include "base/text.h"
#include "serve/guest_run.h"

namespace stockade::server {

Task<Status> Health::Check() {
  if (std::chrono::steady_clock::now() >= good_until_ && !std::exchange(checking_, true)) {
    tasks_.Start(Refresh());
  }
  while (checking_) co_await ended_.Wait();
  co_return outcome_;
}

Task<Status> Health::Refresh() {
  outcome_ = co_await TryAll();
  good_until_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  checking_ = false;
  ended_.NotifyAll();
  co_return Status();
}

// With a tenant's wall and none of its grants, and outside its log, its queue and its quotas.
Task<Status> Health::TryAll() {
  for (const Tenant& tenant : tenants_) {
    STOCKADE_CO_CHECK(tenant.log->Check());
    const Policy& theirs = tenant.policy();
    const Tier tier = theirs.tiers.value.front();
    Policy bare{.tiers = {{tier}, true},
                .image = tier == Tier::kWasm ? "" : theirs.image,
                .docker_runtime = theirs.docker_runtime,
                .emulate = theirs.emulate};
    const std::string wall = Concat(NameOf(tier), ' ', bare.docker_runtime, ' ', bare.image);
    if (walls_.contains(wall)) continue;
    STOCKADE_CO_TRY(walls_[wall], Profile::Make(std::move(bare), Json(), ""));
  }
  for (const auto& [wall, profile] : walls_) STOCKADE_CO_CHECK(co_await Try(profile));
  co_return Status();
}

// JavaScript is the one language that every tier and image has.
Task<Status> Health::Try(std::shared_ptr<const Profile> profile) {
  STOCKADE_CO_TRY(const std::unique_ptr<Sandbox> sandbox, supervisor_.Open(std::move(profile), {}));
  auto running = RunIn(*sandbox, {.language = Language::kJavaScript, .code = "6 * 7"});
  STOCKADE_CO_TRY(const RunReport report, co_await running);
  if (report.value.Dump() == "42") co_return Status();
  co_return Failure{ErrorCode::kTierUnavailable, Concat("a trial on the ", NameOf(report.tier),
                                                        " tier failed: ", FailureText(report))};
}

}  // namespace stockade::server
