// What a tier gives the supervisor: a way to put a sandbox behind its wall, and nothing more.
#ifndef STOCKADE_SANDBOX_LAUNCHER_H_
#define STOCKADE_SANDBOX_LAUNCHER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "base/json.h"
#include "base/result.h"
#include "policy/policy.h"
#include "sandbox/language.h"
#include "sandbox/profile.h"
#include "wire/message.h"
#include "wire/mount_points.h"

namespace stockade {

// One sandbox's place behind a wall. Destroying it ends whatever runs there, and its files.
class Cell {
 public:
  // Called from the event loop, never from inside a call to the Cell. Any may destroy the Cell.
  class Listener {
   public:
    virtual ~Listener() = default;
    // A failure is a violation of the protocol, and kills the far end.
    virtual Status OnMessage(Message message) = 0;
    // `controls` names what is really in force.
    virtual void OnReady(const Json& controls) = 0;
    // The far end is gone, with all that it held, or could not start.
    virtual void OnLost(const Failure& why) = 0;
  };

  virtual ~Cell() = default;

  virtual void Send(const Message& message) = 0;
  // Bytes that were sent for runs, and that the far end has not yet accepted.
  virtual size_t Backlog() const = 0;

  // Three ways to end a run, none of which waits behind its messages. Interrupt keeps variables,
  // Abort keeps files, and Kill needs no help from the far end.
  virtual void Interrupt(uint32_t run) = 0;
  virtual void Abort(uint32_t run) = 0;
  virtual void Kill(std::string reason) = 0;
};

class Launcher {
 public:
  virtual ~Launcher() = default;

  virtual Tier tier() const = 0;
  virtual bool Runs(Language language) const = 0;
  // Messages may be sent once the listener has heard OnReady.
  virtual Result<std::unique_ptr<Cell>> Launch(const std::shared_ptr<const Profile>& profile,
                                               std::span<const MountPoint> mounts,
                                               Cell::Listener& listener) = 0;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_LAUNCHER_H_
