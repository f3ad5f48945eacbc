#include "tiers/linux/agent_launcher.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <thread>
#include <utility>

#include "tiers/linux/agent_cell.h"
#include "tiers/linux/pool.h"
#include "tiers/linux/preloads.h"

namespace stockade {

using Resolved = AgentCell::Resolved;

// All that is made at the first launch.
struct AgentLauncher::Stock {
  Stock(AgentLauncher& launcher, Pool::Settings settings);

  std::unique_ptr<AgentCell> Make(AgentCell::Order order, Cell::Listener& listener) const {
    return std::make_unique<AgentCell>(links, std::move(order), listener);
  }
  std::unique_ptr<AgentCell> Start(AgentCell::Order order, Cell::Listener& listener);

  Environments& environments;
  AgentCell::Links links;
  Preloads preloads;
  Pool pool;
};

AgentLauncher::Stock::Stock(AgentLauncher& launcher, Pool::Settings settings)
    : environments(launcher.environments()),
      links{launcher.loop_, launcher.turns_, launcher.jails(), launcher.traits_.copies,
            [&launcher](const Site& site) { return launcher.Plan(site); }},
      preloads(links.loop, launcher.tier(), launcher.folder_, std::bind_front(&Stock::Make, this)),
      pool(links.loop, settings, std::bind_front(&Stock::Start, this),
           [this](const Policy& policy, const Environment& environment) {
             if (environment.snapshot.empty())
               return environments.IsCurrent(policy, environment.stamp);
             return preloads.IsCurrent(environment) &&
                    environments.IsCurrent(policy, environment.stamp_without_snapshot);
           }) {}

std::unique_ptr<AgentCell> AgentLauncher::Stock::Start(AgentCell::Order order,
                                                       Cell::Listener& listener) {
  const std::shared_ptr<const Profile> profile = order.profile;
  std::unique_ptr<AgentCell> cell = Make(std::move(order), listener);
  environments.Resolve(profile->policy,
                       [this, profile, begin = cell->Begin()](const Resolved& base) {
                         if (!base.ok() || profile->policy.preload.empty()) return begin(base);
                         preloads.Add(profile->policy, *base, begin);
                       });
  return cell;
}

AgentLauncher::AgentLauncher(EventLoop& loop, std::string runtime_folder, Traits traits)
    : loop_(loop),
      folder_(std::move(runtime_folder)),
      traits_(std::move(traits)),
      turns_(loop, traits_.cheap ? SIZE_MAX
                                 : size_t{2} * std::max(1U, std::thread::hardware_concurrency())) {}

AgentLauncher::~AgentLauncher() = default;

std::vector<std::string> AgentLauncher::HostPrograms() const {
  std::vector<std::string> paths = environment::ForeseeTrusted();
  paths.insert(paths.end(), {folder_, "/proc/self/exe"});
  return paths;
}

Jails& AgentLauncher::jails() {
  if (!jails_) {
    jails_.emplace(loop_, folder_ + '/' + traits_.program,
                   traits_.cgroups ? OwnCgroups::Claim() : OwnCgroups());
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
  if (!stock_) {
    STOCKADE_TRY(Pool::Settings settings, Pool::Settings::FromVariables(tier()));
    settings.delay = std::chrono::milliseconds(traits_.cheap ? 2 : 25);
    stock_ = std::make_unique<Stock>(*this, settings);
  }
  return std::unique_ptr<Cell>(stock_->pool.Take(profile, mounts, listener));
}

}  // namespace stockade
