// What an owner's latest descriptions of sandboxes came to, so that each is checked once, and so
// that sandboxes of one description share their MCP servers.
#ifndef STOCKADE_SERVE_OWNER_PROFILES_H_
#define STOCKADE_SERVE_OWNER_PROFILES_H_

#include <functional>
#include <list>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/waiting.h"
#include "policy/surroundings.h"
#include "serve/equipment.h"

namespace stockade {

// For the text of a policy source of docs/protocols.md.
Status CheckPolicy(std::string_view text, const Surroundings& surroundings);

class OwnerProfiles {
 public:
  using Done = std::function<void(const Result<Equipment>&)>;

  OwnerProfiles(EventLoop& loop, Supervisor& supervisor, const Surroundings& surroundings)
      : loop_(loop),
        supervisor_(supervisor),
        surroundings_(surroundings),
        sweep_(loop),
        tasks_(loop) {}

  // `text` is the body of an `open` request. Unless the policy fails, `done` is called: at once, or
  // when the servers have listed their tools.
  Status Find(const std::string& text, Done done);

  // For when the owner's variables have changed.
  void ForgetThoseWithSecrets();
  // For when a sandbox has closed. The pause lets a series of short sandboxes share one start.
  void StopIdleServersSoon();

 private:
  using Wait = std::pair<int64_t, std::string>;  // The generation, and the text.

  Task<Status> Make(Wait wait, Policy policy, Json wanted);

  EventLoop& loop_;
  Supervisor& supervisor_;
  const Surroundings& surroundings_;
  std::list<std::pair<std::string, Equipment>> known_;  // The latest first.
  std::map<Wait, std::vector<Done>> waiting_;
  int64_t generation_ = 0;  // Of the owner's secrets.
  Timer sweep_;
  bool sweep_is_set_ = false;
  TaskSet tasks_;
};

}  // namespace stockade

#endif  // STOCKADE_SERVE_OWNER_PROFILES_H_
