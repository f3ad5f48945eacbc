// A program behind the process tier's wall, as process 1 of its namespaces. On the host that is the
// hypervisor, and in the VM the agent.
#ifndef STOCKADE_VM_CONFINED_H_
#define STOCKADE_VM_CONFINED_H_

#include <sys/types.h>

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "jail/cgroup.h"
#include "jail/host_trees.h"
#include "jail/identity.h"
#include "jail/spec.h"

namespace stockade::vm {

// A child that is process 1 of a PID namespace, and so takes all others in it along.
class FirstProcess {
 public:
  explicit FirstProcess(pid_t id);
  FirstProcess(FirstProcess&& other) noexcept
      : id_(std::exchange(other.id_, 0)), handle_(std::move(other.handle_)) {}
  FirstProcess& operator=(FirstProcess&&) = delete;
  ~FirstProcess() { End(); }

  pid_t id() const { return id_; }
  int handle() const { return handle_.get(); }  // Readable once it has ended.

  // Kills it if need be, and says how it ended: "exited with code 1", "was killed by SIGKILL".
  std::string End();

 private:
  pid_t id_;
  Fd handle_;
};

struct Program {
  std::vector<std::string> arguments;  // The first is its path.
  std::vector<int> descriptors;        // What becomes its 0, 1, 2 and so on. It gets no other.
  int for_counters = -1;               // For the agent: becomes jail::kCountersDescriptor.
};

// Returns only if it fails. `keep` is moved out of the way, and stays open until the exec.
Failure Execute(Program program, int& keep);

// The caller must have something open as jail::kReportDescriptor. `last` runs in the child, once
// that is confined. The packet filter's log, if there is one, follows the program's descriptors.
Result<FirstProcess> StartConfined(const jail::Spec& spec, const jail::Identity& identity,
                                   jail::HostTrees trees, jail::Cgroup& cgroup, Program program,
                                   const std::function<Status(bool filtered)>& last = {});

// Waits for a child's exec, or for the failure that it reports on this socket.
Status AwaitExec(int socket);
[[noreturn]] void ReportAndExit(int socket, const Failure& failure);

}  // namespace stockade::vm

#endif  // STOCKADE_VM_CONFINED_H_
