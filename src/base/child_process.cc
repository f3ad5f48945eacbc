#include "base/child_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <memory>

#include "base/fd.h"
#include "base/text.h"

namespace stockade {

std::vector<char*> Pointers(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

Result<ChildProcess> ChildProcess::Spawn(Options options) {
  const auto failure = [&options](int number) {
    errno = number;
    return ErrnoFailure(ErrorCode::kInternal, Concat("cannot start ", options.arguments.at(0)));
  };

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> owner(
      &actions, posix_spawn_file_actions_destroy);

  // Each is copied out of the way first, so that putting one in place cannot overwrite another.
  const int count = static_cast<int>(options.descriptors.size());
  std::vector<Fd> copies;
  for (int target = 0; target < count; ++target) {
    const int source = options.descriptors[static_cast<size_t>(target)];
    if (source != kNullDevice) {
      copies.emplace_back(fcntl(source, F_DUPFD_CLOEXEC, count));
      if (!copies.back().valid()) return failure(errno);
    }
    const int error =
        source == kNullDevice
            ? posix_spawn_file_actions_addopen(&actions, target, "/dev/null", O_RDWR, 0)
            : posix_spawn_file_actions_adddup2(&actions, copies.back().get(), target);
    if (error != 0) return failure(error);
  }
  if (const int error = posix_spawn_file_actions_addclosefrom_np(&actions, count); error != 0) {
    return failure(error);
  }
  if (!options.directory.empty()) {
    const int error = posix_spawn_file_actions_addchdir_np(&actions, options.directory.c_str());
    if (error != 0) return failure(error);
  }

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const std::vector<char*> arguments = Pointers(options.arguments);
  const std::vector<char*> variables = Pointers(options.variables);

  pid_t id = 0;
  const int error = posix_spawnp(&id, arguments[0], &actions, &attributes, arguments.data(),
                                 options.inherit_environment ? environ : variables.data());
  posix_spawnattr_destroy(&attributes);
  if (error != 0) return failure(error);
  return ChildProcess(id);
}

ChildProcess::~ChildProcess() {
  Kill();
  Reap();
}

void ChildProcess::Kill() const {
  if (id_ != 0) kill(id_, SIGKILL);
}

void ChildProcess::SignalGroup(int signal) const {
  if (id_ != 0) killpg(id_, signal);
}

bool ChildProcess::HasEnded() const {
  siginfo_t state{};
  return id_ == 0 || waitid(P_PID, id_, &state, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         state.si_pid != 0;
}

std::string ChildProcess::Reap() {
  const pid_t id = std::exchange(id_, 0);
  int status = 0;
  if (id == 0 || TEMP_FAILURE_RETRY(waitpid(id, &status, 0)) != id) return "ended";
  if (WIFEXITED(status)) return Concat("exited with code ", WEXITSTATUS(status));
  const char* name = sigabbrev_np(WTERMSIG(status));
  return name != nullptr ? Concat("was killed by SIG", name) : "was killed";
}

}  // namespace stockade
