// One running hypervisor. Every wait ends when it does, when time is up, or when the supervisor
// lets go.
#ifndef STOCKADE_VM_MACHINE_H_
#define STOCKADE_VM_MACHINE_H_

#include <poll.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/fd.h"
#include "base/result.h"
#include "vm/enclosure.h"
#include "vm/link.h"

namespace stockade::vm {

// The shared files of a snapshot. QEMU has all in the first.
inline constexpr std::string_view kStateFile = "state";
inline constexpr std::string_view kMemoryFile = "memory";

struct Shape {
  uint64_t mebibytes = 0;
  int64_t cpus = 0;
};

struct Drive {
  std::string_view name;  // That of a shared file.
  bool write = false;
};

// Every VM has the same, since a snapshot fixes its devices.
std::vector<Drive> Drives();

class Machine {
 public:
  static std::unique_ptr<Machine> For(Enclosure enclosure, Shape shape);
  virtual ~Machine() = default;

  // One of these two starts it. Each returns once init has answered on the link.
  virtual Status Boot() = 0;
  virtual Status Restore() = 0;
  // Writes the snapshot of a machine that was booted. It is of no use afterwards.
  virtual Status Save() = 0;

  int link() const { return link_.get(); }
  const Await& await() const { return await_; }

  // Gives the hypervisor its time anew, or takes the limit away.
  void ResetLimit() { deadline_ = Clock().Now() + enclosure_.hypervisor.patience; }
  void LiftLimit() { deadline_.reset(); }
  bool timed_out() const { return timed_out_; }

  // Waits for an event on one of these, or for that long. It fails with kClosed for the supervisor.
  Status Wait(std::span<pollfd> sources, std::optional<Duration> longest = {});
  // For a connection that has failed: the end of the hypervisor is the better reason, if it
  // follows.
  Failure Explain(Failure failure);

 protected:
  Machine(Enclosure enclosure, Shape shape);

  // It gets the console as its 1 and 2, and `more` from 3 on.
  Status Launch(std::vector<std::string> arguments, const std::vector<int>& more = {});
  Status Greet();
  static std::string KernelArguments();
  const std::string& PathOf(std::string_view shared) const;

  Enclosure enclosure_;
  Shape shape_;
  std::optional<Enclosed> enclosed_;
  Fd link_;

 private:
  Status ReadConsole();
  Failure Ended();
  Failure WithConsole(std::string message) const;

  Await await_;
  Fd console_;
  std::string last_words_;
  uint64_t console_bytes_ = 0;
  std::optional<Instant> deadline_;
  bool timed_out_ = false;
};

std::unique_ptr<Machine> MakeQemu(Enclosure enclosure, Shape shape);
std::unique_ptr<Machine> MakeFirecracker(Enclosure enclosure, Shape shape);

}  // namespace stockade::vm

#endif  // STOCKADE_VM_MACHINE_H_
