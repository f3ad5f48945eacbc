// All that stockade-jail is told. The launcher decides, and the jail only carries it out.
#ifndef STOCKADE_JAIL_SPEC_H_
#define STOCKADE_JAIL_SPEC_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace stockade::jail {

// The jail's descriptors. 0 is the channel, and 1 and 2 are for the agent's last words.
inline constexpr int kSpecDescriptor = 3;
inline constexpr int kReportDescriptor = 4;  // See report.h.

// For the agent: see packet_filter.h and metering.h.
inline constexpr int kPacketLogDescriptor = 3;
inline constexpr int kCountersDescriptor = 5;

// The guest's user and group, as it sees them.
inline constexpr unsigned kGuestId = 1000;
inline constexpr std::string_view kHostName = "sandbox";

// One step in building the guest's root. Folders on the way to `guest` are made as needed.
struct Step {
  enum class Kind : uint8_t {
    kFile,       // A read-only file with `source` as its text.
    kLink,       // A symbolic link to `source`, unless something is there.
    kScratch,    // A writable folder. All of them share one tmpfs.
    kProc,       // The sandbox's own /proc, or an empty folder where the host forbids one.
    kTerminals,  // The sandbox's own devpts.
    kDevice,     // The host's device `source`.
    kBind,       // The host's `source`, read-only.
    kMount,      // The host's `source`, with its owner's rights; writable if `write`.
    // These act on what is already at `guest`.
    kPin,     // It cannot be moved or removed.
    kFreeze,  // Nor changed.
    kHide,    // Nor read. It need not exist.
  };

  Kind kind{};
  std::string guest;
  std::string source;
  bool write = false;
};

// A sandbox's cgroup folders, by controller. Each is empty where there is none, and several may be
// the same.
struct CgroupPaths {
  bool unified = false;  // Version 2.
  std::string memory;
  std::string pids;
  std::string cpu;
  std::string cpu_usage;
};

// Whether the guest's system calls are to be counted.
enum class Counting : uint8_t { kOff, kIfPossible, kRequired };

struct Spec {
  static Result<Spec> Parse(std::string_view text);
  std::string Dump() const;

  std::string program;  // A guest path. It becomes process 1.
  std::vector<std::string> arguments;
  std::vector<std::string> variables;  // NAME=VALUE.
  // The program is no guest, but a trusted runtime that builds a wall of its own. It is root in its
  // user namespace, with capabilities there, and has no Landlock, seccomp or memory guard.
  bool runtime = false;
  // The supervisor sets no limit on the time to start, since the program has its own.
  bool patient = false;
  std::vector<Step> steps;
  CgroupPaths cgroup;
  // The runtimes' share is included.
  uint64_t memory = 0;
  uint64_t tasks = 0;
  double cpus = 0;
  uint64_t disk = 0;
  uint64_t turn = 0;           // Spreads sandboxes over the CPUs where no cgroup shares them out.
  uint16_t redirect_port = 0;  // For the packet filter, or 0 to have none.
  Counting counting = Counting::kOff;

  unsigned user() const { return runtime ? 0 : kGuestId; }
  // Files and folders in the scratch tmpfs: one for each page, and those that the steps make.
  uint64_t inodes() const { return disk / 4096 + 256; }
};

}  // namespace stockade::jail

#endif  // STOCKADE_JAIL_SPEC_H_
