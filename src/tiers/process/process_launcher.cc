#include "tiers/process/process_launcher.h"

#include <chrono>
#include <list>
#include <optional>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "base/text.h"
#include "environment/environment.h"
#include "tiers/process/guest_view.h"
#include "tiers/process/jail_handle.h"
#include "tiers/process/limits.h"
#include "tiers/process/own_cgroups.h"

namespace stockade {
namespace {

using Resolved = Result<std::shared_ptr<const Environment>>;

constexpr Duration kClearingInterval = std::chrono::milliseconds(50);

// A jail that has been started, and the controls that keep its limits.
struct Started {
  JailHandle jail;
  std::vector<std::string> limits;
};

class ProcessLauncher final : public Launcher {
 public:
  ProcessLauncher(EventLoop& loop, std::string folder)
      : loop_(loop), folder_(std::move(folder)), clearing_(loop) {}
  ~ProcessLauncher() override;

  Tier tier() const override { return Tier::kProcess; }
  bool Runs(Language /*language*/) const override { return true; }
  void Describe(const std::shared_ptr<const Profile>& profile, Described done) override;
  Result<std::unique_ptr<Cell>> Launch(const std::shared_ptr<const Profile>& profile,
                                       std::span<const MountPoint> mounts,
                                       Cell::Listener& listener) override;

  Result<Started> Start(const Profile& profile, const Environment& environment);
  // A sandbox's end takes the kernel milliseconds, for which no caller should wait.
  void Dismiss(JailHandle jail);

 private:
  Environments& environments();
  void ScheduleClearing();

  EventLoop& loop_;
  std::string folder_;
  // Each is made at its first use.
  std::unique_ptr<Environments> environments_;
  std::optional<OwnCgroups> cgroups_;
  std::weak_ptr<const Environment> described_;
  std::shared_ptr<const Abilities> abilities_;  // Those of `described_`.

  uint64_t last_number_ = 0;
  std::list<JailHandle> dismissed_;
  Timer clearing_;
};

// It has no jail until its environment is resolved.
class ProcessCell final : public Cell, private Cell::Listener {
 public:
  ProcessCell(ProcessLauncher& launcher, std::shared_ptr<const Profile> profile,
              Cell::Listener& listener)
      : launcher_(launcher), profile_(std::move(profile)), listener_(listener) {}
  ~ProcessCell() override {
    inner_.reset();
    if (started_) launcher_.Dismiss(std::move(started_->jail));
  }

  Environments::Done WhenResolved() {
    return [this, alive = std::weak_ptr(alive_)](const Resolved& environment) {
      if (alive.expired()) return;
      if (const Status started = Start(environment); !started.ok()) {
        listener_.OnLost(started.failure());
      }
    };
  }

  void Send(const Message& message) override { inner_->Send(message); }
  size_t Backlog() const override { return inner_ ? inner_->Backlog() : 0; }
  void Interrupt(uint32_t run) override { inner_->Interrupt(run); }
  void Abort(uint32_t run) override { inner_->Abort(run); }
  void Kill(std::string reason) override {
    if (inner_) {
      inner_->Kill(std::move(reason));
    } else {
      killed_ = {ErrorCode::kInternal, "the agent was not started because " + reason};
    }
  }
  HostUsage Measure() override { return started_ ? started_->jail.Measure() : HostUsage(); }

 private:
  Status Start(const Resolved& environment) {
    if (killed_) return *killed_;
    if (!environment.ok()) return environment.failure();
    environment_ = *environment;
    STOCKADE_TRY(started_, launcher_.Start(*profile_, *environment_));
    inner_ = started_->jail.agent().AddCell(*this);
    return {};
  }

  Status OnMessage(Message message) override { return listener_.OnMessage(std::move(message)); }

  // What the agent claims is ignored.
  void OnReady(const Json& /*controls*/) override {
    const std::vector<std::string>& walls = started_->jail.Controls();
    Json::Array controls(walls.begin(), walls.end());
    controls.insert(controls.end(), started_->limits.begin(), started_->limits.end());
    listener_.OnReady(std::move(controls));
  }

  void OnLost(const Failure& why) override {
    listener_.OnLost(started_->jail.StartFailure().value_or(why));
  }

  std::shared_ptr<const void> alive_ = std::make_shared<char>();
  ProcessLauncher& launcher_;
  std::shared_ptr<const Profile> profile_;
  Cell::Listener& listener_;
  std::optional<Failure> killed_;
  std::shared_ptr<const Environment> environment_;  // Its packages stay on disk while it is held.
  std::optional<Started> started_;
  std::unique_ptr<Cell> inner_;
};

// A living jail clears up by itself, also after we have exited. One that we had to kill cannot.
ProcessLauncher::~ProcessLauncher() {
  int attempts = 200;
  for (JailHandle& jail : dismissed_) {
    if (!jail.agent().dead()) jail.agent().Release();
    while (jail.agent().dead() && !jail.Cleared() && --attempts > 0) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }
}

Environments& ProcessLauncher::environments() {
  if (!environments_) environments_ = Environments::Make(loop_, folder_);
  return *environments_;
}

void ProcessLauncher::Describe(const std::shared_ptr<const Profile>& profile, Described done) {
  environments().Resolve(
      profile->policy, [this, profile, done = std::move(done)](const Resolved& found) {
        if (!found.ok()) return done(found.failure());
        if (const Environment& environment = **found; *found != described_.lock()) {
          described_ = *found;
          abilities_ = std::make_shared<const Abilities>(
              Abilities{.processes = true,
                        .node = !environment.node.empty(),
                        .python = !environment.python.empty(),
                        .python_modules = environment.python_modules});
        }
        done(abilities_);
      });
}

Result<std::unique_ptr<Cell>> ProcessLauncher::Launch(const std::shared_ptr<const Profile>& profile,
                                                      std::span<const MountPoint> /*mounts*/,
                                                      Cell::Listener& listener) {
  auto cell = std::make_unique<ProcessCell>(*this, profile, listener);
  environments().Resolve(profile->policy, cell->WhenResolved());
  return std::unique_ptr<Cell>(std::move(cell));
}

Result<Started> ProcessLauncher::Start(const Profile& profile, const Environment& environment) {
  if (!cgroups_) {
    cgroups_ = OwnCgroups::Claim();
    // Supervisors in different PID namespaces may share a cgroup, so an id would not be unique.
    last_number_ = uint64_t{std::random_device()()} * 1'000'000'007;
  }
  const Policy& policy = profile.policy;
  const uint64_t number = ++last_number_;
  jail::Spec spec{.program = std::string(kAgentPath),
                  .cgroup = cgroups_->Child(Concat(number)),
                  .turn = number};
  STOCKADE_TRY(std::vector<std::string> limits, PlanLimits(policy, *cgroups_, spec));
  STOCKADE_TRY(spec.steps, PlanRoot(policy, environment, folder_));
  STOCKADE_TRY(JailHandle jail, JailHandle::Start(loop_, folder_ + "/stockade-jail", spec));
  jail.agent().SendControl(
      {MessageKind::kConfigure, 0, AgentConfiguration(policy, environment).Dump()});
  if (const std::optional<Message> setup = profile.Setup()) jail.agent().SendControl(*setup);
  return Started{std::move(jail), std::move(limits)};
}

void ProcessLauncher::Dismiss(JailHandle jail) {
  jail.Dismiss();
  dismissed_.push_back(std::move(jail));
  if (dismissed_.size() == 1) ScheduleClearing();
}

void ProcessLauncher::ScheduleClearing() {
  clearing_.Set(kClearingInterval, [this] {
    dismissed_.remove_if([](JailHandle& jail) { return jail.Cleared(); });
    if (!dismissed_.empty()) ScheduleClearing();
  });
}

}  // namespace

std::unique_ptr<Launcher> MakeProcessLauncher(EventLoop& loop, std::string runtime_folder) {
  return std::make_unique<ProcessLauncher>(loop, std::move(runtime_folder));
}

}  // namespace stockade
