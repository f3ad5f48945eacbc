// The one owner of a child process, which is killed and reaped with it.
#ifndef STOCKADE_BASE_CHILD_PROCESS_H_
#define STOCKADE_BASE_CHILD_PROCESS_H_

#include <sys/types.h>

#include <string>
#include <utility>
#include <vector>

#include "base/result.h"

namespace stockade {

// As exec takes them, with a null at the end. They point into `texts`.
std::vector<char*> Pointers(const std::vector<std::string>& texts);

class ChildProcess {
 public:
  static constexpr int kNullDevice = -1;
  static constexpr const char* kEndedWell = "exited with code 0";  // From Reap.

  struct Options {
    // The first is the program; without a slash, it is looked up on the PATH.
    std::vector<std::string> arguments;
    // What becomes the child's 0, 1, 2 and so on. It inherits no other descriptor.
    std::vector<int> descriptors;
    bool inherit_environment = false;
    // Otherwise its whole environment, each as NAME=VALUE.
    std::vector<std::string> variables;
    // Where it starts; by default, in our current folder.
    std::string directory;
  };

  // The child gets a session of its own, and default, unblocked signals.
  static Result<ChildProcess> Spawn(Options options);

  ChildProcess(ChildProcess&& other) noexcept : id_(std::exchange(other.id_, 0)) {}
  ChildProcess& operator=(ChildProcess&&) = delete;
  ~ChildProcess();

  void Kill() const;
  // Reaches what it has started too, unless that has left its process group.
  void SignalGroup(int signal) const;
  // Does not reap it.
  bool HasEnded() const;
  // Leaves it to end by itself, and to be reaped by init. Only for a process that is about to exit.
  void Release() { id_ = 0; }
  // Waits for the end, and describes it: "exited with code 1", "was killed by SIGKILL".
  std::string Reap();

 private:
  explicit ChildProcess(pid_t id) : id_(id) {}

  pid_t id_;  // It cannot be reused before we reap it.
};

}  // namespace stockade

#endif  // STOCKADE_BASE_CHILD_PROCESS_H_
