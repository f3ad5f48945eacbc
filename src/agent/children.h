// Starts the sandbox's processes, and reaps them and all orphans.
#ifndef STOCKADE_AGENT_CHILDREN_H_
#define STOCKADE_AGENT_CHILDREN_H_

#include <sys/types.h>

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "agent/conduit.h"
#include "agent/settings.h"
#include "base/event_loop.h"
#include "base/fd.h"

namespace stockade::agent {

struct Command {
  std::string program;  // A path.
  std::vector<std::string> arguments;
  std::map<int, int> descriptors;  // The child's number, and ours.
  std::string terminal;            // A path. It becomes the controlling one, and 0, 1 and 2.
  std::string folder = "/workspace";
  std::vector<std::string> variables;  // Each NAME=VALUE, over the sandbox's.
  bool blocks_interrupts = false;      // It starts with SIGINT blocked.
};

// Of a wait status: the exit code, or 128 and the signal's number.
int ExitCodeOf(int status);

// A nameless file in memory, and a way to replace its content and rewind it.
Result<Fd> MakeMemoryFile();
Status Refill(const Fd& file, std::string_view bytes);

class Children {
 public:
  using OnExit = std::function<void(int status)>;

  // `oom_score` is the agent's own oom_score_adj, or invalid.
  Children(EventLoop& loop, const Settings& settings, Fd oom_score);

  // The child leads a session of its own. After a failure errno says why.
  Result<pid_t> Start(const Command& command, OnExit on_exit);
  // Uses up the lowest process ids, which the zygote had. A process that is restored from its
  // snapshot, or any fork of one, would otherwise take itself for the zygote and not reseed.
  void SkipFirstIds();
  // Reports those that have ended, without waiting for the loop to notice.
  void Reap();
  // The same, once a child that is dying has ended.
  void ReapAfter(pid_t dying);
  std::set<pid_t> running() const;

 private:
  const Settings& settings_;
  Fd oom_score_;
  std::string own_score_;
  Conduit signals_;
  std::map<pid_t, OnExit> running_;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_CHILDREN_H_
