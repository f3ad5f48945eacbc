#include "agent/offspring.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace stockade::agent {
namespace {

constexpr int kMaxSweeps = 20;
constexpr pid_t kMaxProbed = 65'536;

// The number that the kernel last gave out, or 0 if no process can be made.
pid_t TakeNumber() {
  const pid_t pid = vfork();  // NOLINT(bugprone-unsafe-functions): the child only exits.
  if (pid == 0) _exit(0);
  if (pid > 0) waitpid(pid, nullptr, 0);
  return std::max(pid, 0);
}

// Without /proc it tries each number in turn, and learns only the sessions.
ProcessTable ReadTable(std::optional<pid_t> last_earlier) {
  if (!last_earlier) return ReadProcesses();
  ProcessTable table;
  const pid_t newest = TakeNumber();
  const pid_t last = newest > *last_earlier ? newest : *last_earlier + kMaxProbed;
  for (pid_t pid = kAgent + 1; pid <= last; ++pid) {
    if (tgkill(pid, pid, 0) == 0) table[pid].session = getsid(pid);
  }
  return table;
}

}  // namespace

void SkipRuntimesNumbers() {
  constexpr int64_t kUsedWithoutRuntime = 3;
  constexpr int64_t kMostUsed = 32;
  const int64_t last = LastProcessNumber();
  for (int64_t next = last; last > kUsedWithoutRuntime && next < kMostUsed; ++next) TakeNumber();
}

Offspring Offspring::FromNow() {
  Offspring offspring{.earlier = ListProcesses()};
  if (offspring.earlier.empty()) offspring.last_earlier = TakeNumber();
  return offspring;
}

std::vector<pid_t> Offspring::Among(const ProcessTable& table,
                                    const std::set<pid_t>& others) const {
  const auto is_earlier = [this](pid_t pid) {
    return earlier.contains(pid) || pid <= last_earlier;
  };
  std::set<pid_t> foreign_sessions = others;
  for (const auto& [pid, process] : table) {
    if (is_earlier(pid)) foreign_sessions.insert(process.session);
  }
  foreign_sessions.erase(leader);

  const auto belongs = [&](pid_t pid) {
    for (size_t steps = 0; steps < table.size() && !is_earlier(pid); ++steps) {
      const ProcessInfo& process = table.at(pid);
      if (process.parent == leader) return true;
      if (!table.contains(process.parent)) return !foreign_sessions.contains(process.session);
      pid = process.parent;
    }
    return false;
  };
  std::vector<pid_t> found;
  for (const auto& [pid, process] : table) {
    if (pid != leader && !process.ended && belongs(pid)) found.push_back(pid);
  }
  return found;
}

void Offspring::Signal(int signal, const std::set<pid_t>& others) const {
  if (leader == 0) return;
  // The group stands still meanwhile, so that it can neither outbreed the search nor starve it.
  kill(-leader, SIGSTOP);
  std::set<pid_t> signalled;
  for (int sweep = 0; sweep < (signal == SIGKILL ? kMaxSweeps : 1); ++sweep) {
    const size_t before = signalled.size();
    for (const pid_t pid : Among(ReadTable(last_earlier), others)) {
      if (signalled.insert(pid).second) kill(pid, signal);
    }
    if (signalled.size() == before) break;
  }
  kill(-leader, SIGCONT);
}

Duration Offspring::Cpu(const std::set<pid_t>& others) const {
  const ProcessTable table = ReadTable(last_earlier);
  Duration total{};
  for (const pid_t pid : Among(table, others)) total += table.at(pid).cpu;
  return total;
}

}  // namespace stockade::agent
