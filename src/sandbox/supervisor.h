// Makes sandboxes, on the tiers that it was given.
#ifndef STOCKADE_SANDBOX_SUPERVISOR_H_
#define STOCKADE_SANDBOX_SUPERVISOR_H_

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/event_loop.h"
#include "base/result.h"
#include "egress/network.h"
#include "sandbox/launcher.h"
#include "sandbox/owner.h"
#include "sandbox/profile.h"
#include "sandbox/sandbox.h"

namespace stockade {

// The loop must outlive the supervisor, and the supervisor its sandboxes.
class Supervisor {
 public:
  Supervisor(EventLoop& loop, std::vector<std::unique_ptr<Launcher>> launchers,
             Baselines::Store store = {});

  // `on_open` comes from the event loop, once the sandbox stands or has failed to. Runs need not
  // wait for it: if the sandbox fails to open, they fail in the same way. With
  // a `parent`, which must have this profile, it is a fork of that, made in the parent's turn.
  Result<std::unique_ptr<Sandbox>> Open(std::shared_ptr<const Profile> profile, Owner owner,
                                        std::function<void(Status)> on_open = nullptr,
                                        Sandbox* parent = nullptr);

  // Those that are open, oldest first. Any may be gone after the next turn of the loop.
  std::vector<Sandbox*> Sandboxes();

  Network& network() { return network_; }
  // Opens a profile's mounts, as each of its sandboxes does.
  Result<std::shared_ptr<const MountTable>> MountsFor(const Profile& profile) const;
  // The log stays open while this, or a sandbox that writes to it, is held.
  Result<std::shared_ptr<AuditLog>> LogAt(const std::string& path);

 private:
  void ForgetClosed();
  Result<std::vector<Launcher*>> LaunchersFor(const std::vector<Tier>& tiers) const;

  EventLoop& loop_;
  Clock clock_;
  Network network_{loop_};
  std::vector<std::unique_ptr<Launcher>> launchers_;
  std::map<std::string, std::weak_ptr<AuditLog>> logs_;
  Baselines baselines_;
  std::vector<std::pair<std::weak_ptr<const void>, Sandbox*>> sandboxes_;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_SUPERVISOR_H_
