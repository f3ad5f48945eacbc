#include "tiers/linux/agent_launcher.h"

#include <algorithm>
#include <cstdint>
#include <thread>
#include <utility>

#include "tiers/linux/copy_feed.h"
#include "tiers/linux/guest_view.h"
#include "tiers/linux/limits.h"
#include "wire/byte_stream.h"

namespace stockade {
namespace {

using Resolved = Result<std::shared_ptr<const Environment>>;

Json ToJson(const AgentGuards& guards, const Policy& policy) {
  const Limits& limits = policy.limits;
  Json::Array mounts;
  for (const Mount& mount : policy.mounts) mounts.emplace_back(mount.guest.text());
  return Json::Object{{"memory", guards.memory ? MemoryWithRunners(limits) : 0},
                      {"disk", guards.disk ? Json(limits.disk.value.bytes) : Json()},
                      {"tasks", TasksWithRunners(limits)},
                      {"rlimit", guards.processes},
                      {"mounts", std::move(mounts)}};
}

jail::Counting CountingFor(const MonitorPolicy& monitor) {
  if (monitor.NeedsSyscalls()) return jail::Counting::kRequired;
  return monitor.trace ? jail::Counting::kIfPossible : jail::Counting::kOff;
}

}  // namespace

// It has no wall until its environment is resolved.
class AgentLauncher::AgentCell final : public Cell, private Cell::Listener {
 public:
  AgentCell(AgentLauncher& launcher, std::shared_ptr<const Profile> profile,
            std::shared_ptr<const MountTable> mounts, Cell::Listener& listener)
      : launcher_(launcher),
        profile_(std::move(profile)),
        mounts_(std::move(mounts)),
        listener_(listener) {}
  ~AgentCell() override {
    feed_.reset();
    inner_.reset();
    if (jail_) launcher_.jails().Dismiss(*std::move(jail_));
  }

  Environments::Done WhenResolved() {
    return [this, alive = std::weak_ptr(alive_)](const Resolved& environment) {
      if (alive.expired()) return;
      turn_ = launcher_.turns_.Take([this, environment] {
        if (const Status started = Start(environment); !started.ok()) {
          turn_.reset();
          listener_.OnLost(started.failure());
        }
      });
    };
  }

  void Send(const Message& message) override {
    if (feed_) return feed_->Send(message);
    inner_->Send(message);
  }
  size_t Backlog() const override { return inner_ ? inner_->Backlog() : 0; }
  std::unique_ptr<ByteStream> Accept(uint32_t connect) override { return inner_->Accept(connect); }
  void Interrupt(uint32_t run) override { inner_->Interrupt(run); }
  void Abort(uint32_t run) override { inner_->Abort(run); }
  void KillProcesses() override { inner_->KillProcesses(); }
  void Kill(std::string reason) override {
    if (inner_) {
      inner_->Kill(std::move(reason));
    } else {
      killed_ = {ErrorCode::kInternal, "the agent was not started because " + reason};
    }
  }

  bool Saving() const override { return feed_ && feed_->Saving(); }

  HostUsage Measure() override {
    HostUsage usage = jail_ ? jail_->Measure() : HostUsage();
    usage.memory_kills += guarded_["memory"].IntegerOr(0);
    usage.disk_kills += guarded_["disk"].IntegerOr(0);
    usage.processes_refused += guarded_["tasks"].IntegerOr(0);
    return usage;
  }

 private:
  Status Start(const Resolved& environment) {
    if (killed_) return *killed_;
    if (!environment.ok()) return environment.failure();
    environment_ = *environment;
    const Policy& policy = profile_->policy;
    const GuestNetwork network = GuestNetwork::Plan(policy);
    std::vector<stockade::Copy> copies;
    if (launcher_.traits_.copies) {
      STOCKADE_TRY(copies, PlanCopies(*mounts_));
    }
    STOCKADE_TRY(Blueprint plan, launcher_.Plan({policy, *environment_, network, copies}));
    plan.spec.counting = CountingFor(policy.monitor);
    STOCKADE_TRY(jail_, launcher_.jails().Take(std::move(plan.spec), environment_));
    controls_ = std::move(plan.controls);
    remedy_ = std::move(plan.remedy);
    if (!copies.empty()) controls_.emplace_back("copied_mounts");
    agent_guards_ = plan.guards.memory || plan.guards.disk || plan.guards.processes;

    Json configuration = AgentConfiguration(policy, *environment_, network);
    if (agent_guards_) configuration.Set("guard", ToJson(plan.guards, policy));
    if (!copies.empty()) configuration.Set("copies", stockade::ToJson(copies));
    FarEnd& agent = jail_->agent();
    agent.SendControl({MessageKind::kConfigure, 0, configuration.Dump()});
    if (const std::optional<Message> setup = profile_->Setup()) agent.SendControl(*setup);
    inner_ = agent.AddCell(*this);
    if (!copies.empty()) feed_.emplace(launcher_.loop_, mounts_, *inner_);
    return {};
  }

  Status OnMessage(Message message) override {
    if (feed_ && message.kind == MessageKind::kCopied) return feed_->OnCopied(message);
    if (feed_ && message.kind == MessageKind::kFileRequest) {
      STOCKADE_CHECK(feed_->OnWriteBack(message));
    }
    if (!agent_guards_ || message.kind != MessageKind::kGuarded) {
      if (!ready_) return Failure{ErrorCode::kProtocol, "a message came too early"};
      return listener_.OnMessage(std::move(message));
    }
    // A lie could only change the name of a run's failure.
    STOCKADE_TRY(guarded_, Json::Parse(message.head.substr(0, 256)));
    return {};
  }

  // What the agent claims is ignored.
  void OnReady(const Json& /*controls*/) override {
    turn_.reset();
    if (!feed_) return Announce();
    feed_->Begin([this](const Status& copied) {
      if (copied.ok()) return Announce();
      listener_.OnLost(copied.failure());
    });
  }

  void Announce() {
    ready_ = true;
    const bool left_to_agent = profile_->policy.monitor.trace && !jail_->CountsCalls();
    inner_->Send({MessageKind::kWatch, 0, left_to_agent ? "calls" : ""});
    const std::vector<std::string>& reported = jail_->Controls();
    Json::Array controls(reported.begin(), reported.end());
    controls.insert(controls.end(), controls_.begin(), controls_.end());
    listener_.OnReady(std::move(controls));
  }

  void OnLost(const Failure& why) override {
    turn_.reset();
    feed_.reset();
    Failure cause = jail_->StartFailure().value_or(why);
    if (cause.code == ErrorCode::kTierUnavailable && !remedy_.empty()) {
      cause.message += ". " + remedy_;
    }
    listener_.OnLost(cause);
  }

  std::shared_ptr<const void> alive_ = std::make_shared<char>();
  AgentLauncher& launcher_;
  std::shared_ptr<const Profile> profile_;
  std::shared_ptr<const MountTable> mounts_;
  Cell::Listener& listener_;
  std::optional<Failure> killed_;
  Turns::Ticket turn_;
  std::shared_ptr<const Environment> environment_;  // Its packages stay on disk while it is held.
  std::optional<JailHandle> jail_;
  std::vector<std::string> controls_;
  std::string remedy_;
  bool ready_ = false;
  bool agent_guards_ = false;
  Json guarded_;  // How often the agent says that each limit was met.
  std::unique_ptr<Cell> inner_;
  std::optional<CopyFeed> feed_;
};

AgentLauncher::AgentLauncher(EventLoop& loop, std::string runtime_folder, Traits traits)
    : loop_(loop),
      folder_(std::move(runtime_folder)),
      traits_(std::move(traits)),
      turns_(loop, traits_.cheap ? SIZE_MAX
                                 : size_t{2} * std::max(1U, std::thread::hardware_concurrency())) {}

std::vector<std::string> AgentLauncher::HostPrograms() const {
  std::vector<std::string> paths = environment::ForeseeTrusted();
  paths.insert(paths.end(), {folder_, "/proc/self/exe"});
  return paths;
}

Jails& AgentLauncher::jails() {
  if (!jails_) {
    jails_.emplace(loop_, folder_ + '/' + traits_.program,
                   traits_.cgroups ? OwnCgroups::Claim() : OwnCgroups(), traits_.cheap);
  }
  return *jails_;
}

Environments& AgentLauncher::environments() {
  if (!environments_) environments_ = Environments::Make(loop_, folder_, traits_.copies);
  return *environments_;
}

void AgentLauncher::Describe(const std::shared_ptr<const Profile>& profile, Described done) {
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

Result<std::unique_ptr<Cell>> AgentLauncher::Launch(const std::shared_ptr<const Profile>& profile,
                                                    const std::shared_ptr<const MountTable>& mounts,
                                                    Cell::Listener& listener) {
  auto cell = std::make_unique<AgentCell>(*this, profile, mounts, listener);
  environments().Resolve(profile->policy, cell->WhenResolved());
  return std::unique_ptr<Cell>(std::move(cell));
}

}  // namespace stockade
