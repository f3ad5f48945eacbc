#include "agent/children.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <utility>

#include "base/child_process.h"
#include "base/text.h"

namespace stockade::agent {
namespace {

Fd WatchForExits() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  sigprocmask(SIG_SETMASK, &signals, nullptr);
  return Fd(signalfd(-1, &signals, SFD_CLOEXEC));
}

// Gives an errno, or 0.
int Spawn(const Command& command, std::vector<std::string> environment, pid_t& pid) {
  for (const std::string& variable : command.variables) {
    const std::string start = variable.substr(0, variable.find('=') + 1);
    std::erase_if(environment, [&start](const std::string& old) { return old.starts_with(start); });
    environment.push_back(variable);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  sigset_t signals;
  sigemptyset(&signals);
  if (command.blocks_interrupts) sigaddset(&signals, SIGINT);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, command.folder.c_str());
  std::vector<Fd> moved;  // Out of the way of a number that the child is about to get.
  for (auto [theirs, ours] : command.descriptors) {
    if (command.descriptors.contains(ours)) {
      const int above = command.descriptors.rbegin()->first + 1;
      ours = moved.emplace_back(fcntl(ours, F_DUPFD_CLOEXEC, above)).get();
    }
    posix_spawn_file_actions_adddup2(&actions, ours, theirs);
  }
  if (!command.terminal.empty()) {
    posix_spawn_file_actions_addopen(&actions, 0, command.terminal.c_str(), O_RDWR, 0);
    posix_spawn_file_actions_adddup2(&actions, 0, 1);
    posix_spawn_file_actions_adddup2(&actions, 0, 2);
    const auto is_term = [](const std::string& entry) { return entry.starts_with("TERM="); };
    if (std::ranges::none_of(environment, is_term)) environment.emplace_back("TERM=xterm-256color");
  }
  const int error = posix_spawn(&pid, command.program.c_str(), &actions, &attributes,
                                Pointers(command.arguments).data(), Pointers(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  return error;
}

}  // namespace

int ExitCodeOf(int status) {
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Result<Fd> MakeMemoryFile() {
  Fd file(memfd_create("stockade", MFD_CLOEXEC));
  if (!file.valid()) return ErrnoFailure(ErrorCode::kInternal, "cannot make a file in memory");
  return file;
}

Status Refill(const Fd& file, std::string_view bytes) {
  if (ftruncate(file.get(), 0) != 0) return ErrnoFailure(ErrorCode::kInternal, "cannot truncate");
  lseek(file.get(), 0, SEEK_SET);
  STOCKADE_CHECK(WriteAll(file.get(), bytes));
  lseek(file.get(), 0, SEEK_SET);
  return {};
}

Children::Children(EventLoop& loop, const Settings& settings, Fd oom_score)
    : settings_(settings),
      oom_score_(std::move(oom_score)),
      own_score_(8, '\0'),
      signals_(loop, WatchForExits(), [this](std::string_view /*bytes*/) { Reap(); }) {
  const ssize_t size = read(oom_score_.get(), own_score_.data(), own_score_.size());
  own_score_.resize(size > 0 ? static_cast<size_t>(size) : 0);
}

Result<pid_t> Children::Start(const Command& command, OnExit on_exit) {
  // The child inherits the highest score, so that a lack of memory takes the agent last.
  (void)WriteAll(oom_score_.get(), "1000");
  pid_t pid = 0;
  const int error = Spawn(command, settings_.environment, pid);
  (void)WriteAll(oom_score_.get(), own_score_);
  errno = error;
  if (error != 0) return ErrnoFailure(ErrorCode::kInvalid, Concat("cannot run ", command.program));
  running_.emplace(pid, std::move(on_exit));
  return pid;
}

void Children::SkipFirstIds() {
  constexpr pid_t kLastToSkip = 3;
  for (pid_t pid = 1; pid > 0 && pid < kLastToSkip;) {
    // NOLINTNEXTLINE(*vfork,*unsafe-functions): the child only exits, and gVisor's fork is dear.
    pid = vfork();
    if (pid == 0) _exit(0);
  }
  Reap();
}

void Children::Reap() {
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
    if (const auto child = running_.extract(pid)) child.mapped()(status);
  }
}

void Children::ReapAfter(pid_t dying) {
  siginfo_t about{};
  waitid(P_PID, static_cast<id_t>(dying), &about, WEXITED | WNOWAIT);
  Reap();
}

std::set<pid_t> Children::running() const {
  std::set<pid_t> pids;
  for (const auto& [pid, on_exit] : running_) pids.insert(pid);
  return pids;
}

}  // namespace stockade::agent
