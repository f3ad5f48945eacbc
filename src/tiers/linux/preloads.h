// Gets the snapshot for environment.preload: from the cache, or else from a zygote.
//
// A zygote is a cell of the same tier with no code, tools, mounts, network or secrets. Its Python
// imports the modules and sends a picture of its memory. Each sandbox gets a wall of its own as
// always, and only inside that does its Python start from the picture. So a module that misbehaves
// gains nothing that importing it in each sandbox would not give it.
#ifndef STOCKADE_TIERS_LINUX_PRELOADS_H_
#define STOCKADE_TIERS_LINUX_PRELOADS_H_

#include <functional>
#include <list>
#include <memory>
#include <string>

#include "tiers/linux/agent_cell.h"

namespace stockade {

class Preloads {
 public:
  using Make = std::function<std::unique_ptr<AgentCell>(AgentCell::Order, Cell::Listener&)>;

  // `make` gives a cell that has not begun.
  Preloads(EventLoop& loop, Tier tier, std::string runtime_folder, Make make);
  ~Preloads();

  // Calls `done` with `base`, and the snapshot added if there can be one. It may do so at once.
  void Add(const Policy& policy, const std::shared_ptr<const Environment>& base,
           Environments::Done done);
  // For an environment that Add gave: whether its snapshot has not been removed since.
  bool IsCurrent(const Environment& environment) const;

 private:
  class Entry;

  EventLoop& loop_;
  Tier tier_;
  std::string setting_;  // What all of this supervisor's snapshots depend on.
  Make make_;
  std::list<Entry> entries_;  // The last to be used comes first.
};

}  // namespace stockade

#endif  // STOCKADE_TIERS_LINUX_PRELOADS_H_
