#include "agent/process_table.h"

#include <fcntl.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <vector>

#include "agent/folder.h"
#include "base/fd.h"
#include "base/text.h"

namespace stockade::agent {
namespace {

constexpr int64_t kKilledFlag = 0x400;  // The kernel's PF_SIGNALED.
constexpr int64_t kKillPending = int64_t{1} << (SIGKILL - 1);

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

}  // namespace

std::set<pid_t> ListProcesses() {
  std::set<pid_t> pids;
  Folder folder(AT_FDCWD, "/proc");
  while (const dirent* entry = folder.Next()) {
    if (const auto pid = static_cast<pid_t>(NumberAt(entry->d_name))) pids.insert(pid);
  }
  return pids;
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

}  // namespace stockade::agent
