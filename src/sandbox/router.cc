#include "sandbox/router.h"

#include <utility>

namespace stockade {
namespace {

struct Search {
  std::vector<Launcher*> tiers;
  std::shared_ptr<const Profile> profile;
  Needs needs;
  std::function<void(Result<Destination>)> done;
};

// Strikes out the needs that a tier meets, and names one of them.
std::string StrikeOut(Needs& needs, const Abilities& abilities) {
  std::string met;
  if (needs.language == Language::kJavaScript ? abilities.node : abilities.processes) {
    met = std::exchange(needs.wish, {});
  }
  if (abilities.processes && !needs.processes.empty()) met = std::exchange(needs.processes, {});
  if (abilities.node && !needs.node.empty()) met = std::exchange(needs.node, {});
  std::erase_if(needs.python_modules, [&](const std::string& module) {
    const bool has = abilities.python_modules.contains(module);
    if (has && met.empty()) met = module;
    return has;
  });
  return met;
}

void Consider(Search search, size_t index) {
  Launcher* const launcher = search.tiers[index];
  const std::shared_ptr<const Profile> profile = search.profile;
  launcher->Describe(profile, [search = std::move(search), launcher,
                               index](Result<std::shared_ptr<const Abilities>> abilities) mutable {
    const bool optional = search.needs.only_wishes();
    if (!abilities.ok() && optional) return search.done(Destination());
    if (!abilities.ok()) return search.done(abilities.failure());
    std::string met = StrikeOut(search.needs, **abilities);
    const bool usable = search.needs.language != Language::kPython || (*abilities)->python;
    if (index > 0 && usable && !met.empty()) {
      return search.done(Destination{launcher, *abilities, std::move(met), optional});
    }
    if (search.needs.light() || index + 1 == search.tiers.size()) return search.done(Destination());
    Consider(std::move(search), index + 1);
  });
}

}  // namespace

void Route(std::vector<Launcher*> tiers, std::shared_ptr<const Profile> profile, Needs needs,
           std::function<void(Result<Destination>)> done) {
  Consider({std::move(tiers), std::move(profile), std::move(needs), std::move(done)}, 0);
}

}  // namespace stockade
