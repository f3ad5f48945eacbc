#include "cli/doctor_checks.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "base/text.h"
#include "cli/trial.h"
#include "gate/host_surroundings.h"

namespace stockade {
namespace {

using Entry = std::pair<std::string_view, std::string_view>;

constexpr auto kMeanings = std::to_array<Entry>({
    {"webassembly", "Code runs as WebAssembly, and all its limits are kept by the runtime"},
    {"gvisor", "Its system calls are answered by gVisor, and not by the host's kernel"},
    {"copied_mounts", "Mounts are copied in, and written back through the gate"},
    {"container", "It is a container of Docker or Podman"},
    {"bound_root", "The engine sees the host's system folders, and binds them"},
    {"packed_root", "The engine does not see these files, so they were copied into an image"},
    {"no_cpu_limit", "The engine cannot keep limits.cpus, which is refused if stated"},
    {"no_swap_limit", "The engine cannot keep the container out of swap"},
    {"namespaces", "Its own users, processes, mounts and IPC; no network but its own loopback"},
    {"read_only_root", "Of the host it sees only system folders and interpreters, read-only"},
    {"no_capabilities", "It has none of root's powers"},
    {"no_new_privs", "No program can give it any"},
    {"seccomp", "Only listed system calls work"},
    {"landlock", "A second wall around files"},
    {"landlock_sockets", "Sockets of the host cannot be reached, even in a mount"},
    {"packet_filter",
     "Under a policy that grants any, TCP to any address is judged; other packets are reported"},
    {"no_packet_filter", "Only the proxy and names lead out; what else is sent fails unreported"},
    {"no_name_server", "Names cannot be looked up, so clients must use the proxy variables"},
    {"private_proc", "/proc shows only its own processes"},
    {"empty_proc", "/proc is empty"},
    {"cgroup_memory", "limits.memory is measured and bounded by a cgroup"},
    {"polled_mount_disk", "Writable mounts are measured now and then, against limits.disk"},
    {"approximate_memory", "limits.memory is only approximated, by polling"},
    {"cgroup_cpus", "limits.cpus is a cgroup's quota"},
    {"approximate_cpus", "limits.cpus is only approximated, by an affinity mask"},
    {"cgroup_processes", "limits.processes is kept by a cgroup"},
    {"rlimit_processes", "limits.processes is kept by RLIMIT_NPROC"},
    {"cgroup1", "The cgroups are of version 1"},
    {"cgroup2", "The cgroups are of version 2"},
    {"tmpfs_disk", "limits.disk is the size of its file system"},
    {"firecracker", "It has a kernel of its own, in a Firecracker VM"},
    {"qemu", "It has a kernel of its own, in QEMU's microvm"},
    {"kvm", "The VM runs on KVM"},
    {"emulated", "The VM is emulated, which is for tests only: that is no security boundary"},
    {"jailer", "Firecracker runs under its jailer, as a user of its own"},
    {"hypervisor_jail", "The hypervisor runs behind the process tier's wall"},
    {"no_network_device", "The VM has no network device"},
    {"vm_memory", "limits.memory is guarded inside, and bounded by the VM's size"},
    {"vm_cpus", "limits.cpus is the VM's number of CPUs"},
    {"vm_disk", "limits.disk is the room on a disk that is destroyed with the sandbox"},
});

constexpr auto kStatedLimits =
    std::to_array<Entry>({{"memory", R"("256MiB")"}, {"cpus", "1"}, {"processes", "64"}});

constexpr auto kPrograms = std::to_array<std::pair<Language, std::string_view>>({
    {Language::kPython, "print(6 * 7)"},
    {Language::kJavaScript, "console.log(6 * 7)"},
    {Language::kShell, "echo $((6 * 7))"},
});

// A fault in the host's proxy settings is no fault of a tier.
class OnlyEmulation final : public Surroundings {
 public:
  std::optional<std::string> Variable(const std::string& name) const override {
    return name == "STOCKADE_EMULATE" ? HostSurroundings().Variable(name) : std::nullopt;
  }
};

Result<std::unique_ptr<Sandbox>> Open(EventLoop& loop, Supervisor& supervisor, Tier tier,
                                      std::string policy_text) {
  const PolicySource source{.directory = "/", .data = std::move(policy_text)};
  STOCKADE_TRY(Policy policy, Policy::Parse(source, OnlyEmulation()));
  STOCKADE_TRY(const auto profile, Profile::Make(std::move(policy), Json(), NameOf(tier)));
  return OpenAndWait(loop, supervisor, profile);
}

Status TryProgram(EventLoop& loop, Sandbox& sandbox, Language language, std::string_view code) {
  STOCKADE_TRY(const RunReport report, RunAndWait(loop, sandbox, language, code));
  if (report.stdout_bytes == "42\n") return {};
  return Failure{ErrorCode::kInternal, "a test program printed " + report.stdout_bytes};
}

void NoteWeakControls(Diagnosis& diagnosis) {
  const auto has = [&](std::string_view name) {
    return std::ranges::count(diagnosis.controls, name) != 0;
  };
  // The other tiers have these or lack them by design, whatever the host does.
  if (diagnosis.tier > Tier::kProcess) return;
  if (!has("landlock")) {
    diagnosis.problems.push_back(
        {"landlock",
         "there is no second wall around files. Use Linux 5.19 or later, with `landlock` in the "
         "boot parameter `lsm=`; a container's seccomp profile must allow its three calls"});
  }
  if (has("namespaces") && !has("landlock_sockets")) {
    diagnosis.problems.push_back(
        {"landlock_sockets",
         "a guest can connect to a Unix socket that lies in a mount, even a read-only one. Mount "
         "no folder that holds one, or use a kernel with Landlock 9"});
  }
  if (has("no_packet_filter")) {
    diagnosis.problems.push_back(
        {"packet_filter",
         "a guest cannot reach an allowed address without the proxy, and its other packets fail "
         "unreported. Load the kernel modules nf_tables, nft_chain_nat, nft_redir, nft_log and "
         "nfnetlink_log"});
  }
  if (has("no_name_server")) {
    diagnosis.problems.push_back(
        {"name_server",
         "/proc/sys is read-only, so a guest has no ports below 1024, and clients that ignore "
         "proxy "
         "variables cannot look names up. In Docker, add `--security-opt systempaths=unconfined`"});
  }
  if (has("empty_proc")) {
    diagnosis.problems.push_back(
        {"private_proc",
         "parts of this host's /proc are covered, so a sandbox cannot have its own, and `ps`, "
         "/dev/stdin and bash's <(…) do not work. In Docker, add `--security-opt "
         "systempaths=unconfined`"});
  }
}

}  // namespace

Diagnosis Diagnose(EventLoop& loop, Supervisor& supervisor, Tier tier) {
  Diagnosis diagnosis{.tier = tier};
  const auto note = [&diagnosis](std::string_view about, const auto& outcome) {
    if (!outcome.ok())
      diagnosis.problems.push_back({std::string(about), outcome.failure().message});
    return outcome.ok();
  };
  const Result<std::unique_ptr<Sandbox>> sandbox = Open(loop, supervisor, tier, "");
  if (!note("start", sandbox)) return diagnosis;

  diagnosis.controls = ControlsOf(**sandbox);
  for (const auto& [language, code] : kPrograms) {
    if ((*sandbox)->CheckRuns(language).ok() &&
        note(NameOf(language), TryProgram(loop, **sandbox, language, code))) {
      diagnosis.languages.emplace_back(NameOf(language));
    }
  }
  for (const auto& [key, value] : kStatedLimits) {
    const std::string name = Concat("limits.", key);
    note(name, Open(loop, supervisor, tier, Concat(name, " = ", value)));
  }
  // Some controls come only with a grant. Nothing is run in this sandbox, so nothing is dialled.
  const auto networked = Open(loop, supervisor, tier, R"(network.allow = ["doctor.invalid"])");
  if (note("network", networked)) diagnosis.controls = ControlsOf(**networked);
  NoteWeakControls(diagnosis);
  return diagnosis;
}

std::string_view MeaningOfControl(std::string_view name) {
  const auto* found = std::ranges::find(kMeanings, name, &Entry::first);
  return found == kMeanings.end() ? "" : found->second;
}

}  // namespace stockade
