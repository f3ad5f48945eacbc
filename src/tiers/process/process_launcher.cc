#include "tiers/process/process_launcher.h"

#include <optional>
#include <utility>
#include <vector>

#include "environment/environment.h"
#include "tiers/process/guest_view.h"
#include "tiers/process/jails.h"
#include "tiers/process/limits.h"
#include "wire/byte_stream.h"

namespace stockade {
namespace {

using Resolved = Result<std::shared_ptr<const Environment>>;

// A jail that has been started, and the controls that keep its limits.
struct Started {
  JailHandle jail;
  std::vector<std::string> limits;
};

class ProcessLauncher final : public Launcher {
 public:
  ProcessLauncher(EventLoop& loop, std::string folder) : loop_(loop), folder_(std::move(folder)) {}

  Tier tier() const override { return Tier::kProcess; }
  bool Runs(Language /*language*/) const override { return true; }
  std::vector<std::string> HostPrograms() const override {
    std::vector<std::string> paths = environment::ForeseeTrusted();
    paths.insert(paths.end(), {folder_, "/proc/self/exe"});
    return paths;
  }
  void Describe(const std::shared_ptr<const Profile>& profile, Described done) override;
  Result<std::unique_ptr<Cell>> Launch(const std::shared_ptr<const Profile>& profile,
                                       std::span<const MountPoint> mounts,
                                       Cell::Listener& listener) override;

  Result<Started> Start(const Profile& profile,
                        const std::shared_ptr<const Environment>& environment);
  Jails& jails();

 private:
  Environments& environments();

  EventLoop& loop_;
  std::string folder_;
  // Each is made at its first use.
  std::unique_ptr<Environments> environments_;
  std::optional<Jails> jails_;
  std::weak_ptr<const Environment> described_;
  std::shared_ptr<const Abilities> abilities_;  // Those of `described_`.
};

// It has no jail until its environment is resolved.
class ProcessCell final : public Cell, private Cell::Listener {
 public:
  ProcessCell(ProcessLauncher& launcher, std::shared_ptr<const Profile> profile,
              Cell::Listener& listener)
      : launcher_(launcher), profile_(std::move(profile)), listener_(listener) {}
  ~ProcessCell() override {
    inner_.reset();
    if (started_) launcher_.jails().Dismiss(std::move(started_->jail));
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
  std::unique_ptr<ByteStream> Accept(uint32_t connect) override { return inner_->Accept(connect); }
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
    STOCKADE_TRY(started_, launcher_.Start(*profile_, environment_));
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

Jails& ProcessLauncher::jails() {
  if (!jails_) jails_.emplace(loop_, folder_ + "/stockade-jail");
  return *jails_;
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

Result<Started> ProcessLauncher::Start(const Profile& profile,
                                       const std::shared_ptr<const Environment>& environment) {
  const Policy& policy = profile.policy;
  const GuestNetwork network = GuestNetwork::Plan(policy);
  jail::Spec spec{.program = std::string(kAgentPath), .redirect_port = network.redirect_port};
  STOCKADE_TRY(std::vector<std::string> limits, PlanLimits(policy, jails().cgroups(), spec));
  STOCKADE_TRY(spec.steps, PlanRoot(policy, *environment, network, folder_));
  STOCKADE_TRY(JailHandle jail, jails().Take(std::move(spec), environment));
  jail.agent().SendControl(
      {MessageKind::kConfigure, 0, AgentConfiguration(policy, *environment, network).Dump()});
  if (const std::optional<Message> setup = profile.Setup()) jail.agent().SendControl(*setup);
  return Started{std::move(jail), std::move(limits)};
}

}  // namespace

std::unique_ptr<Launcher> MakeProcessLauncher(EventLoop& loop, std::string runtime_folder) {
  return std::make_unique<ProcessLauncher>(loop, std::move(runtime_folder));
}

}  // namespace stockade
