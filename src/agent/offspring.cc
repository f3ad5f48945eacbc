#include "agent/offspring.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <string>
#include <string_view>

#include "agent/folder.h"
#include "base/fd.h"
#include "base/text.h"

namespace stockade::agent {
namespace {

constexpr pid_t kAgent = 1;
constexpr int64_t kKilledFlag = 0x400;  // The kernel's PF_SIGNALED.
constexpr int64_t kKillPending = int64_t{1} << (SIGKILL - 1);
constexpr int kMaxSweeps = 20;
constexpr pid_t kMaxProbed = 65'536;

int64_t NumberAt(std::string_view text) {
  int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

int64_t NumberIn(std::string_view text, std::string_view label) {
  const size_t at = text.find(label);
  return at == std::string_view::npos ? 0 : NumberAt(Trim(text.substr(at + label.size())));
}

std::string ReadStart(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text(8192, '\0');
  const ssize_t size = read(file.get(), text.data(), text.size());
  text.resize(size > 0 ? static_cast<size_t>(size) : 0);
  return text;
}

std::set<pid_t> ListProcesses() {
  std::set<pid_t> pids;
  Folder folder(AT_FDCWD, "/proc");
  while (const dirent* entry = folder.Next()) {
    if (const auto pid = static_cast<pid_t>(NumberAt(entry->d_name))) pids.insert(pid);
  }
  return pids;
}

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

Offspring Offspring::FromNow() {
  Offspring offspring{.earlier = ListProcesses()};
  if (offspring.earlier.empty()) offspring.last_earlier = TakeNumber();
  return offspring;
}

ProcessInfo ReadProcess(pid_t pid) {
  const std::string text = ReadStart(Concat("/proc/", pid, "/stat"));
  std::vector<std::string_view> fields;  // From the third on, which follows the name.
  for (size_t at = text.find(' ', text.rfind(')')); at != std::string::npos;
       at = text.find(' ', at + 1)) {
    fields.push_back(std::string_view(text).substr(at + 1));
  }
  if (fields.size() < 29) return {.ended = true};
  int64_t ticks = 0;
  for (size_t field = 11; field < 15; ++field) ticks += NumberAt(fields[field]);
  return {.parent = static_cast<pid_t>(NumberAt(fields[1])),
          .session = static_cast<pid_t>(NumberAt(fields[3])),
          .ended = fields[0].starts_with('Z') && NumberAt(fields[17]) <= 1,  // Threads may go on.
          .cpu = Duration(std::chrono::seconds(ticks)) / sysconf(_SC_CLK_TCK),
          .dying = (NumberAt(fields[6]) & kKilledFlag) != 0 ||
                   (NumberAt(fields[28]) & kKillPending) != 0,
          .threads = NumberAt(fields[17]),
          .resident = NumberAt(fields[21]) * sysconf(_SC_PAGESIZE),
          .reaped_faults = NumberAt(fields[8])};
}

ProcessTable ReadProcesses() {
  ProcessTable table;
  for (const pid_t pid : ListProcesses()) {
    if (pid != kAgent) table.emplace(pid, ReadProcess(pid));
  }
  return table;
}

int64_t PeakMemoryOf(pid_t pid) {
  return NumberAfter("\nVmHWM:", Concat("/proc/", pid, "/status")) * 1024;
}

Transfers ReadTransfers(pid_t pid) {
  const std::string text = ReadStart(Concat("/proc/", pid, "/io"));
  return {NumberIn(text, "syscr:"), NumberIn(text, "syscw:")};
}

int64_t LastProcessNumber() {
  const std::string text = ReadStart("/proc/loadavg");
  return NumberAt(std::string_view(text).substr(text.rfind(' ') + 1));
}

int64_t NumberAfter(std::string_view label, const std::string& path) {
  return NumberIn(ReadStart(path), label);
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
