// A tier's spare cells, started ahead for the profiles that are asked for again and again. A spare
// has run no code, goes to one sandbox of the very profile that it was made for, and never returns.
#ifndef STOCKADE_TIERS_LINUX_POOL_H_
#define STOCKADE_TIERS_LINUX_POOL_H_

#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "base/event_loop.h"
#include "tiers/linux/agent_cell.h"

namespace stockade {

class Pool {
 public:
  struct Settings {
    // See docs/pools.md.
    static Result<Settings> FromVariables(Tier tier);

    size_t size = 4;                          // For all profiles together.
    Duration idle = std::chrono::minutes(1);  // After each, an unused profile's spares are halved.
    Duration delay{};  // Before a refill, so that the caller's first run goes ahead.
  };
  using Make = std::function<std::unique_ptr<AgentCell>(AgentCell::Order, Cell::Listener&)>;
  using IsCurrent = std::function<bool(const Policy&, const Environment&)>;

  Pool(EventLoop& loop, Settings settings, Make make, IsCurrent is_current);
  ~Pool();

  // A spare, or else a new cell.
  std::unique_ptr<AgentCell> Take(const std::shared_ptr<const Profile>& profile,
                                  const std::shared_ptr<const MountTable>& mounts,
                                  Cell::Listener& listener);

 private:
  class Spare;
  struct Shelf;

  std::shared_ptr<Shelf> ShelfFor(const std::shared_ptr<const Profile>& profile);
  void Refill();
  void Shrink(Shelf& shelf);

  EventLoop& loop_;
  Settings settings_;
  Make make_;
  IsCurrent is_current_;
  std::list<std::shared_ptr<Shelf>> shelves_;  // The last to be used comes first.
  Timer refill_;
  bool refill_is_set_ = false;
};

}  // namespace stockade

#endif  // STOCKADE_TIERS_LINUX_POOL_H_
