#include "jail/processes.h"

#include <sys/stat.h>

#include <csignal>
#include <initializer_list>
#include <utility>

#include "base/sys_jail.h"
#include "base/text.h"
#include "jail/kernel_files.h"

namespace stockade::jail {
namespace {

uint64_t SumKibibytes(std::string_view text, std::initializer_list<std::string_view> keys) {
  uint64_t sum = 0;
  for (const std::string_view key : keys) sum += Field(text, key).value_or(0) * 1024;
  return sum;
}

ino_t NamespaceOf(int folder, const std::string& name) {
  struct stat status{};
  return fstatat(folder, (name + "/ns/pid").c_str(), &status, 0) == 0 ? status.st_ino : 0;
}

}  // namespace

Processes::Processes(Fd proc, pid_t agent) : proc_(std::move(proc)) {
  if (proc_.valid()) return;
  proc_ = OpenFolder("/proc");
  agent_ = Concat(agent);
  searches_host_ = true;
}

// The agent's namespace is not remembered: before its exec, only a full root may ask for it.
bool Processes::IsInside(int folder, const std::string& name) const {
  if (!searches_host_) return true;
  const ino_t space = NamespaceOf(folder, name);
  return space != 0 && space == NamespaceOf(proc_.get(), agent_);
}

std::vector<Processes::Process> Processes::List() const {
  std::vector<Process> processes;
  for (const std::string& name : ListFolder(".", proc_.get())) {
    if (!LeadingNumber(name) || !IsInside(proc_.get(), name)) continue;
    std::string status = ReadText(name + "/status", proc_.get());
    // Once the first thread has ended, only the others show the memory.
    if (!Field(status, "RssAnon:") && Field(status, "Threads:") > 1) {
      const std::vector<std::string> threads = ListFolder(name + "/task", proc_.get());
      if (!threads.empty()) {
        status = ReadText(Concat(name, "/task/", threads.back(), "/status"), proc_.get());
      }
    }
    processes.push_back({name, name == agent_, Field(status, "Threads:").value_or(0),
                         SumKibibytes(status, {"RssAnon:", "RssShmem:", "VmSwap:"})});
  }
  return processes;
}

uint64_t Processes::CountTasks() const {
  uint64_t tasks = 0;
  for (const Process& process : List()) tasks += process.tasks;
  return tasks;
}

uint64_t Processes::ShareOf(const Process& process) const {
  const std::string shares = ReadText(process.name + "/smaps_rollup", proc_.get());
  if (!Field(shares, "Pss_Anon:")) return process.memory;
  return SumKibibytes(shares, {"Pss_Anon:", "Pss_Shmem:", "SwapPss:"});
}

// The open folder stands for one process, even if its number is used again.
void Processes::Kill(const Process& process) const {
  const Fd folder = OpenFolder(process.name, proc_.get());
  if (folder.valid() && IsInside(folder.get(), ".")) sys::SignalProcess(folder.get(), SIGKILL);
}

}  // namespace stockade::jail
