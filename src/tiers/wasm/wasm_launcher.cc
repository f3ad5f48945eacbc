#include "tiers/wasm/wasm_launcher.h"

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <list>
#include <ranges>
#include <utility>

#include "sandbox/far_end.h"
#include "sandbox/host_mounts_table.h"

namespace stockade {
namespace {

constexpr size_t kSandboxesPerWorker = 64;
constexpr size_t kWithForks = 1024;
constexpr Duration kSweepInterval = std::chrono::seconds(30);

// Each interpreter reserves 4 GiB of addresses, and a sandbox may have two. A worker for a single
// sandbox reserves them only as it needs them.
Result<size_t> CapacityUnderAddressLimit() {
  constexpr rlim_t kGibibyte = rlim_t{1} << 30U;
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  if (limit.rlim_cur < 5 * kGibibyte) {
    return Failure{ErrorCode::kTierUnavailable,
                   "the wasm tier reserves 5 GiB of addresses (not of memory) for an interpreter: "
                   "raise `ulimit -v`"};
  }
  return std::clamp<size_t>((limit.rlim_cur - kGibibyte) / (10 * kGibibyte), 1, kWithForks);
}

// What is the same for all of a worker's sandboxes.
std::string Configuration(const Limits& limits, std::span<const MountPoint> mounts) {
  Json::Array points;
  for (const MountPoint& mount : mounts) {
    points.emplace_back(Json::Object{{"path", mount.path.text()}, {"is_file", mount.is_file}});
  }
  return Json(Json::Object{{"memory", limits.memory.value.bytes},
                           {"disk", limits.disk.value.bytes},
                           {"cpus", limits.cpus.value},
                           {"mounts", std::move(points)}})
      .Dump();
}

// The guest build lists the modules that work in the Python guest, one on each line.
Result<std::shared_ptr<const Abilities>> ReadAbilities(const std::string& folder) {
  STOCKADE_TRY(const std::string names, ReadFile(folder + "/python.modules", size_t{1} << 20U));
  Abilities abilities{.python = true};
  for (const auto name : std::views::split(names, '\n')) {
    abilities.python_modules.emplace(name.begin(), name.end());
  }
  return std::make_shared<const Abilities>(std::move(abilities));
}

class WasmLauncher final : public Launcher {
 public:
  WasmLauncher(EventLoop& loop, std::string folder, size_t idle_workers)
      : loop_(loop), folder_(std::move(folder)), idle_workers_(idle_workers), sweep_(loop) {}

  Tier tier() const override { return Tier::kWasm; }
  bool Runs(Language language) const override { return language != Language::kShell; }

  void Describe(const std::shared_ptr<const Profile>& /*profile*/, Described done) override {
    if (!abilities_.ok()) abilities_ = ReadAbilities(folder_);
    loop_.Post([done = std::move(done), abilities = abilities_] { done(abilities); });
  }

  Result<std::unique_ptr<Cell>> Launch(const std::shared_ptr<const Profile>& profile,
                                       const std::shared_ptr<const MountTable>& mounts,
                                       Cell::Listener& listener) override {
    std::string configuration = Configuration(profile->policy.limits, mounts->points());
    for (Entry& entry : workers_) {
      if (entry.profile == profile && entry.configuration == configuration &&
          entry.worker->HasRoom()) {
        entry.recently_used = true;
        return entry.worker->AddCell(listener);
      }
    }

    STOCKADE_TRY(const size_t capacity, CapacityUnderAddressLimit());
    STOCKADE_TRY(auto worker,
                 FarEnd::Start(loop_, {.name = "the worker",
                                       .arguments = {folder_ + "/stockade-worker", folder_,
                                                     std::to_string(capacity)},
                                       .capacity = std::min(capacity, kSandboxesPerWorker),
                                       .capacity_with_copies = capacity}));
    worker->SendControl({MessageKind::kConfigure, 0, configuration});
    if (const std::optional<Message> setup = profile->Setup()) worker->SendControl(*setup);
    DropSurplus();
    workers_.push_front({profile, std::move(configuration), worker});
    if (workers_.size() == 1) ScheduleSweep();
    return worker->AddCell(listener);
  }

 private:
  struct Entry {
    std::shared_ptr<const Profile> profile;
    std::string configuration;
    std::shared_ptr<FarEnd> worker;
    bool recently_used = true;
  };

  // Idle workers are kept so that the next sandbox starts at once, but only a few, and not for
  // long.
  void DropSurplus() {
    size_t idle = 0;
    workers_.remove_if([this, &idle](const Entry& entry) {
      return entry.worker->dead() ||
             (entry.worker->idle() && (!entry.recently_used || ++idle > idle_workers_));
    });
  }

  void ScheduleSweep() {
    sweep_.Set(kSweepInterval, [this] {
      DropSurplus();
      for (Entry& entry : workers_) entry.recently_used = !entry.worker->idle();
      if (!workers_.empty()) ScheduleSweep();
    });
  }

  EventLoop& loop_;
  std::string folder_;
  size_t idle_workers_;
  Result<std::shared_ptr<const Abilities>> abilities_ = Failure();
  std::list<Entry> workers_;
  Timer sweep_;
};

}  // namespace

std::unique_ptr<Launcher> MakeWasmLauncher(EventLoop& loop, std::string runtime_folder,
                                           size_t idle_workers) {
  return std::make_unique<WasmLauncher>(loop, std::move(runtime_folder), idle_workers);
}

}  // namespace stockade
