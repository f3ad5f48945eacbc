#include "jail/confine.h"

#include <linux/seccomp.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <vector>

#include "base/sys.h"
#include "base/sys_jail.h"
#include "jail/filter/program.h"
#include "jail/kernel_files.h"
#include "jail/landlock.h"
#include "jail/packet_filter.h"
#include "jail/report.h"
#include "jail/root.h"

namespace stockade::jail {
namespace {

constexpr rlim_t kMaxDescriptors = 16384;

void Announce(std::string_view control) {
  SendReport(kReportDescriptor, Report::Kind::kControl, control);
}

Status EnterNamespaces() {
  if (unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP) != 0 ||
      sys::RestrictMount(Fd(open("/", O_PATH | O_CLOEXEC)).get(), 0, true) != 0 ||
      sethostname(kHostName.data(), kHostName.size()) != 0 || setdomainname("", 0) != 0) {
    return NamespacesForbidden();
  }
  // A signal to the guest's own process group must not reach the keeper.
  if (setsid() < 0) return Cannot("start a session");

  const Fd any(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq loopback{};
  std::ranges::copy("lo", loopback.ifr_name);
  loopback.ifr_flags = IFF_UP;
  if (ioctl(any.get(), SIOCSIFFLAGS, &loopback) != 0) return Cannot("bring up loopback");
  return {};
}

// The namespace's low ports are the guest's own, and the agent needs one for its name server.
// Containers forbid the setting, which costs only that.
Result<Fd> SetUpNetwork(const Spec& spec) {
  const bool low_ports = WriteText("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
  if (!low_ports && !spec.runtime) Announce("no_name_server");
  if (spec.redirect_port == 0) return Fd();
  STOCKADE_TRY(Fd log, FilterPackets(spec.redirect_port));
  Announce(log.valid() ? "packet_filter" : "no_packet_filter");
  return log;
}

Status Limit(int resource, rlim_t most) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, most);
  if (setrlimit(resource, &limit) != 0) return Cannot("set a resource limit");
  return {};
}

// Only an approximation: a guest may widen it again.
Status PinToCpus(const Spec& spec) {
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof set, &set) != 0) return Cannot("list the CPUs");
  std::vector<int> allowed;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) allowed.push_back(cpu);
  }
  const auto count = static_cast<size_t>(std::ceil(spec.cpus));
  CPU_ZERO(&set);
  for (size_t i = 0; i < count; ++i) {
    CPU_SET(allowed[(spec.turn * count + i) % allowed.size()], &set);
  }
  if (sched_setaffinity(0, sizeof set, &set) != 0) return Cannot("choose CPUs");
  return {};
}

Status SetResourceLimits(const Spec& spec) {
  // Unlike 0, a limit of 1 also keeps a dump from being piped to a program on the host.
  STOCKADE_CHECK(Limit(RLIMIT_CORE, 1));
  STOCKADE_CHECK(Limit(RLIMIT_NOFILE, kMaxDescriptors));
  STOCKADE_CHECK(Limit(RLIMIT_RTPRIO, 0));  // Real-time tasks are outside the CPU quota.
  STOCKADE_CHECK(Limit(RLIMIT_NICE, 0));
  // The kernel counts this in each user namespace by itself.
  if (spec.cgroup.pids.empty()) STOCKADE_CHECK(Limit(RLIMIT_NPROC, spec.tasks));
  return spec.cgroup.cpu.empty() ? PinToCpus(spec) : Status();
}

Status DropCapabilities() {
  for (int capability = 0; prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0;) ++capability;
  if (errno != EINVAL || sys::DropCapabilities() != 0) return Cannot("drop capabilities");
  return {};
}

// A change of identity clears the signal, so this comes after the last. If the keeper has died
// before, its socket is closed.
Status DieWithKeeper(int keeper, const Root& root) {
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 ||
      !SendReport(keeper, Report::Kind::kScratch, {}, root.scratch()) ||
      !SendReport(keeper, Report::Kind::kProc, {}, root.proc())) {
    return Cannot("reach the keeper");
  }
  return {};
}

// Without the flag, kernels before 5.16 slow all computation down, to shield the filtered process
// from code inside itself. Here that code is the guest's own.
Status ApplySeccomp() {
  const sock_fprog program = FilterProgram();
  if (sys::SeccompFilter(&program, SECCOMP_FILTER_FLAG_SPEC_ALLOW) == 0) return {};
  return Cannot("apply seccomp (use a kernel with CONFIG_SECCOMP_FILTER)");
}

}  // namespace

Result<Fd> Confine(const Spec& spec, const Identity& identity, HostTrees trees, int keeper) {
  STOCKADE_CHECK(EnterNamespaces());
  STOCKADE_TRY(Fd packet_log, SetUpNetwork(spec));
  STOCKADE_CHECK(TakeOtherTrees(spec, trees));
  if (AwaitReport(keeper).kind != Report::Kind::kProceed) return Cannot("reach the keeper");
  STOCKADE_CHECK(identity.Assume());
  umask(022);
  STOCKADE_TRY(const Root root, Root::Build(spec, trees));
  STOCKADE_CHECK(root.Enter());
  STOCKADE_CHECK(SetResourceLimits(spec));
  if (!spec.runtime) STOCKADE_CHECK(DropCapabilities());
  STOCKADE_CHECK(DieWithKeeper(keeper, root));
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return Cannot("set no_new_privs");
  if (spec.runtime) return packet_log;
  STOCKADE_TRY(const std::vector<std::string_view> landlock, ApplyLandlock(spec));
  STOCKADE_CHECK(ApplySeccomp());

  for (const char* control : {"namespaces", "read_only_root", "no_capabilities", "no_new_privs"}) {
    Announce(control);
  }
  Announce("seccomp");
  for (const std::string_view control : landlock) Announce(control);
  Announce(root.proc() >= 0 ? "private_proc" : "empty_proc");
  return packet_log;
}

}  // namespace stockade::jail
