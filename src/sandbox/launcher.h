// What a tier gives the supervisor: a way to put a sandbox behind its wall, and nothing more.
#ifndef STOCKADE_SANDBOX_LAUNCHER_H_
#define STOCKADE_SANDBOX_LAUNCHER_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/figures.h"
#include "base/json.h"
#include "base/result.h"
#include "policy/policy.h"
#include "sandbox/language.h"
#include "sandbox/profile.h"
#include "wire/message.h"

namespace stockade {

class ByteStream;
class MountTable;

// What the host has counted for a cell since it started. Nothing here comes from the far end.
struct HostUsage {
  std::optional<Duration> cpu;
  std::optional<uint64_t> peak_memory;
  uint64_t memory_kills = 0;       // Processes killed at limits.memory.
  uint64_t processes_refused = 0;  // Forks and threads refused at limits.processes.
  uint64_t disk_kills = 0;         // Times that writable mounts outgrew limits.disk.
  Figures figures;
};

// What a tier's guests can do for one profile.
struct Abilities {
  bool processes = false;  // A shell, child processes and threads.
  bool node = false;       // JavaScript runs on Node, with all its modules.
  bool python = false;
  std::set<std::string, std::less<>> python_modules;  // The top-level names that can be imported.
};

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
  // Answers the Connect with that id. The stream must not outlive the cell.
  virtual std::unique_ptr<ByteStream> Accept(uint32_t connect) = 0;

  // Three ways to end a run, none of which waits behind its messages. Interrupt keeps variables,
  // Abort keeps files, and Kill needs no help from the far end.
  virtual void Interrupt(uint32_t run) = 0;
  virtual void Abort(uint32_t run) = 0;
  virtual void Kill(std::string reason) = 0;

  // Has the far end kill all of the guest's processes, in a run or not. The files stay.
  virtual void KillProcesses() {}

  // Where live interpreters can be copied: a new cell that becomes a copy of this idle one, and
  // then sends Ended. It hears no OnReady. Elsewhere null.
  virtual Result<std::unique_ptr<Cell>> Copy(Listener& /*listener*/) {
    return std::unique_ptr<Cell>();
  }

  // Whether it is busy taking a run's files to the host, for which Kill should wait a while.
  virtual bool Saving() const { return false; }

  // Called as each run starts and ends, and for each sample, so it must be quick.
  virtual HostUsage Measure() { return {}; }
};

class Launcher {
 public:
  virtual ~Launcher() = default;

  virtual Tier tier() const = 0;
  virtual bool Runs(Language language) const = 0;
  // The host paths from which Describe and Launch run programs unconfined. It starts none itself.
  virtual std::vector<std::string> HostPrograms() const { return {}; }
  // Calls `done` from the event loop. It may take minutes, if packages have to be installed.
  using Described = std::function<void(Result<std::shared_ptr<const Abilities>>)>;
  virtual void Describe(const std::shared_ptr<const Profile>& profile, Described done) = 0;
  // Messages may be sent once the listener has heard OnReady.
  virtual Result<std::unique_ptr<Cell>> Launch(const std::shared_ptr<const Profile>& profile,
                                               const std::shared_ptr<const MountTable>& mounts,
                                               Cell::Listener& listener) = 0;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_LAUNCHER_H_
