#include "tiers/linux/preloads.h"

#include <sys/mman.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/text.h"
#include "environment/job.h"
#include "environment/snapshots.h"
#include "environment/survey.h"
#include "tiers/linux/agent_configuration.h"
#include "tiers/linux/guest_view.h"

namespace stockade {
namespace {

using environment::Stored;

constexpr size_t kMostRemembered = 16;

// Modules read variables as they are imported, so it has all that its sandboxes will have.
Policy ZygotePolicy(const Policy& policy) {
  Policy zygote{.limits = policy.limits,
                .monitor = {.trace = false},
                .variables = GuestNetwork::Plan(policy).variables,
                .preload = policy.preload,
                .docker_runtime = policy.docker_runtime,
                .emulate = policy.emulate};
  zygote.variables.insert(zygote.variables.end(), policy.variables.begin(), policy.variables.end());
  // It would be set for a writable mount.
  if (std::ranges::any_of(policy.mounts, &Mount::write)) {
    zygote.variables.insert(zygote.variables.begin(), {"PYTHONDONTWRITEBYTECODE", "1"});
  }
  // Only so that they are hidden from it, should they lie in a folder that is shown.
  zygote.path = policy.path;
  zygote.audit_path = policy.audit_path;
  zygote.secret_files = policy.secret_files;
  return zygote;
}

Json VariablesOf(const Policy& zygote, const Environment& base) {
  return AgentConfiguration(zygote, base, {})["variables"];
}

}  // namespace

class Preloads::Entry final : private Cell::Listener {
 public:
  Entry(Preloads& owner, std::string id, std::shared_ptr<const Environment> base)
      : owner_(owner), id_(std::move(id)), base_(std::move(base)) {}

  const std::string& id() const { return id_; }
  bool busy() const { return !waiting_.empty(); }

  // Null if there is none, or its snapshot has been removed.
  const Environment* Current() const {
    return answer_ && (!stored_ || stored_->IsCurrent()) ? answer_.get() : nullptr;
  }

  void Get(Policy zygote, Environments::Done done) {
    if (Current() != nullptr) return done(answer_);
    answer_.reset();
    waiting_.push_back(std::move(done));
    if (waiting_.size() > 1) return;
    stored_ = environment::kSnapshots.Find(id_);
    if (stored_) return Succeed();
    if (const Status started = StartZygote(std::move(zygote)); !started.ok()) {
      Answer(started.failure());
    }
  }

 private:
  Status StartZygote(Policy policy) {
    manifest_ = Json::Object{{"preload", Json::Array(policy.preload.begin(), policy.preload.end())},
                             {"tier", NameOf(owner_.tier_)}};
    room_ = policy.limits.memory.value.bytes;
    received_ = Fd(memfd_create("snapshot", MFD_CLOEXEC));
    if (!received_.valid()) return ErrnoFailure(ErrorCode::kInternal, "cannot make a file");
    STOCKADE_TRY(auto profile, Profile::Make(std::move(policy), {}, NameOf(owner_.tier_)));
    zygote_ = owner_.make_({.profile = std::move(profile),
                            .on_snapshot = [this](std::string_view piece) { return Add(piece); }},
                           *this);
    zygote_->Begin()(base_);
    return {};
  }

  Status Add(std::string_view piece) {
    if (piece.size() > room_) return Failure{ErrorCode::kProtocol, "its snapshot is too large"};
    room_ -= piece.size();
    return WriteAll(received_.get(), piece);
  }

  Status OnMessage(Message /*message*/) override { return {}; }

  void OnReady(const Json& /*controls*/) override {
    if (!zygote_->no_snapshot().empty()) manifest_.Set("reason", zygote_->no_snapshot());
    zygote_.reset();
    const auto keep = [this](int stop) {
      if (auto kept = environment::KeepSnapshot(id_, manifest_, received_, {.stop = stop});
          kept.ok()) {
        stored_ = *std::move(kept);
      }
    };
    auto job = environment::Job::Start(owner_.loop_, keep, [this] { Succeed(); });
    if (!job.ok()) return Answer(job.failure());
    keeping_ = *std::move(job);
  }

  // If it only died, perhaps of taking the snapshot, each sandbox imports for itself.
  void OnLost(const Failure& why) override {
    zygote_.reset();
    if (why.code == ErrorCode::kInternal) return Succeed();
    Answer(why);
  }

  void Succeed() {
    Environment view = *base_;
    if (stored_) environment::AddSnapshot(view, *stored_);
    Answer(std::make_shared<const Environment>(std::move(view)));
  }

  // A failure is not remembered.
  void Answer(const AgentCell::Resolved& outcome) {
    keeping_.reset();
    received_ = Fd();
    answer_ = outcome.ok() ? *outcome : nullptr;
    for (const Environments::Done& done : std::exchange(waiting_, {})) done(outcome);
  }

  Preloads& owner_;
  std::string id_;
  std::shared_ptr<const Environment> base_;
  std::shared_ptr<const Environment> answer_;
  std::optional<Stored> stored_;
  std::vector<Environments::Done> waiting_;

  // While the snapshot is made.
  Json manifest_;
  Fd received_;
  uint64_t room_ = 0;
  std::unique_ptr<AgentCell> zygote_;
  std::unique_ptr<environment::Job> keeping_;
};

Preloads::Preloads(EventLoop& loop, Tier tier, std::string runtime_folder, Make make)
    : loop_(loop), tier_(tier), make_(std::move(make)) {
  // The runner is in the snapshot, and must be this release's.
  const std::string runner = std::move(runtime_folder) + "/guest/python/stockade_runner";
  setting_ = Concat(NameOf(tier), environment::BootId(),
                    environment::StateOf({"/proc/self/exe", runner, runner + "/linux"}));
}

Preloads::~Preloads() = default;

void Preloads::Add(const Policy& policy, const std::shared_ptr<const Environment>& base,
                   Environments::Done done) {
  if (base->python.empty()) {
    return done(Failure{ErrorCode::kTierUnavailable,
                        "environment.preload needs a Python, and this environment has none"});
  }
  // A server's clients share their operator's zygote, and cannot have others made.
  Policy zygote = ZygotePolicy(policy.outer ? *policy.outer : policy);
  const Json variables = VariablesOf(zygote, *base);
  if (policy.outer && variables != VariablesOf(ZygotePolicy(policy), *base)) return done(base);

  const Limits& limits = zygote.limits;
  const Json key = Json::Array{setting_,
                               base->stamp,
                               policy.tenant,
                               policy.docker_runtime,
                               policy.emulate,
                               variables,
                               Json::Array(policy.preload.begin(), policy.preload.end()),
                               limits.memory.value.bytes,
                               limits.disk.value.bytes,
                               limits.processes.value};
  const std::string id = environment::Store::IdOf(key.Dump());
  if (const auto found = std::ranges::find(entries_, id, &Entry::id); found != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, found);
  } else {
    size_t idle = 0;
    entries_.remove_if(
        [&idle](const Entry& entry) { return !entry.busy() && ++idle >= kMostRemembered; });
    entries_.emplace_front(*this, id, base);
  }
  entries_.front().Get(std::move(zygote), std::move(done));
}

bool Preloads::IsCurrent(const Environment& environment) const {
  return std::ranges::count(entries_, &environment, &Entry::Current) > 0;
}

}  // namespace stockade
