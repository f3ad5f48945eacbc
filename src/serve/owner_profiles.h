// What an owner's latest descriptions of sandboxes came to, so that each is checked once, and so
// that sandboxes of one description share their workers and their MCP servers.
#ifndef STOCKADE_SERVE_OWNER_PROFILES_H_
#define STOCKADE_SERVE_OWNER_PROFILES_H_

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/waiting.h"
#include "serve/equipment.h"

namespace stockade {

// Json::Parse, failing with kPolicy.
Result<Json> ParseAsPolicy(std::string_view text);

class OwnerProfiles {
 public:
  // Gives the policy of a description, to whose tools it may add.
  using Reader = std::function<Result<Policy>(Json& wanted)>;
  // Whether `read` may find new values in a policy's secret files.
  enum class Secrets : uint8_t { kMayChange, kFixed };

  OwnerProfiles(EventLoop& loop, Supervisor& supervisor, Reader read, Secrets secrets)
      : loop_(loop),
        supervisor_(supervisor),
        read_(std::move(read)),
        secrets_(secrets),
        made_(loop),
        sweep_(loop) {}

  // `text` is the body of an `open` request. It waits only for servers to list their tools.
  Task<Result<Equipment>> Find(std::string text);
  // Ends once the sandbox stands. The sandbox must not outlive this.
  // With a parent, whose equipment it must be, it is a fork.
  Task<Result<std::shared_ptr<Sandbox>>> Open(Equipment equipment, Owner owner,
                                              std::shared_ptr<Sandbox> parent = nullptr);
  // Of one that Open has made.
  const Equipment& EquipmentOf(const Sandbox& sandbox) const { return in_use_.at(&sandbox); }

  // For when the owner's variables have changed.
  void ForgetThoseWithSecrets();

 private:
  struct Entry;

  Result<std::shared_ptr<Entry>> EntryFor(std::string text);
  Task<Status> Make(Entry& entry, Policy policy, Json wanted);
  void StopIdleServersSoon();

  EventLoop& loop_;
  Supervisor& supervisor_;
  Reader read_;
  Secrets secrets_;
  std::list<std::shared_ptr<Entry>> known_;  // The latest first.
  std::map<const Sandbox*, Equipment> in_use_;
  Condition made_;
  Timer sweep_;
  bool sweep_is_set_ = false;
};

}  // namespace stockade

#endif  // STOCKADE_SERVE_OWNER_PROFILES_H_
