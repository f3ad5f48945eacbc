// stockade-init: the first process of a VM. It waits, knowing nothing of any sandbox, and that is
// when the snapshot is taken. Once it is told of one, it starts the agent as the process tier
// would. The host trusts nothing in here.
#include <poll.h>
#include <sys/reboot.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <linux/vm_sockets.h>  // After the C library's headers, whose types it uses.

#include <csignal>
#include <cstring>
#include <utility>

#include "base/text.h"
#include "jail/kernel_files.h"
#include "jail/metering.h"
#include "vm/confined.h"
#include "vm/link.h"
#include "vm_init/disks.h"
#include "vm_init/kernel_state.h"

namespace stockade::vm {
namespace {

using jail::Cannot;

Status Block(int /*stream*/, short /*events*/) { return {}; }

Result<Fd> Listen() {
  Fd listener(socket(AF_VSOCK, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_vm address{
      .svm_family = AF_VSOCK, .svm_port = kVsockPort, .svm_cid = VMADDR_CID_ANY};
  if (bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener.get(), 4) != 0) {
    return Cannot("listen on vsock");
  }
  return listener;
}

// Firecracker has vsock, and QEMU a serial port, which appears a moment after its driver.
Fd AwaitHost(const Fd& listener) {
  for (;;) {
    pollfd caller{.fd = listener.get(), .events = POLLIN};
    for (const std::string& name : jail::ListFolder("/sys/class/virtio-ports")) {
      if (Fd port(open(("/dev/" + name).c_str(), O_RDWR | O_CLOEXEC)); port.valid()) return port;
    }
    if (poll(&caller, 1, 50) > 0)
      return Fd(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
  }
}

// Fails if the connection ends, as one of vsock does when the snapshot is taken.
Result<std::string> AwaitSetUp(const Fd& link) {
  for (;;) {
    STOCKADE_TRY(Frame frame, ReadFrame(link.get(), Block));
    if (frame.kind == Frame::Kind::kSetUp) return std::move(frame.text);
    STOCKADE_CHECK(WriteFrame(link.get(), frame, Block));
  }
}

Result<FirstProcess> StartAgent(const Fd& link, std::string_view set_up, const Fd& block_driver) {
  Freshness freshness;
  if (set_up.size() < sizeof freshness)
    return Failure{ErrorCode::kProtocol, "the set-up is cut short"};
  std::memcpy(&freshness, set_up.data(), sizeof freshness);
  STOCKADE_CHECK(Refresh(freshness));
  STOCKADE_TRY(const jail::Spec spec, jail::Spec::Parse(set_up.substr(sizeof freshness)));
  STOCKADE_CHECK(LoadModule(block_driver));
  STOCKADE_CHECK(MountDisks(spec));

  STOCKADE_TRY(const jail::Identity identity, jail::Identity::Find(jail::kGuestId));
  STOCKADE_TRY(jail::HostTrees trees, jail::TakeTreesAsRoot(spec, identity));
  // A kernel without counters must be refused while the host still waits for our word.
  if (spec.counting == jail::Counting::kRequired) {
    STOCKADE_CHECK(jail::Settle(spec, meter::Counters::Attach(0)));
  }
  jail::Cgroup none;
  STOCKADE_TRY(auto sockets, MakeSocketPair());
  Program agent{
      {spec.program, "--stdio"}, {link.get(), link.get(), STDERR_FILENO}, sockets.second.get()};
  // The child says this itself, so that it comes before the agent's first word.
  const auto announce = [&](bool filtered) -> Status {
    if (spec.redirect_port != 0 && !filtered) {
      return Failure{ErrorCode::kTierUnavailable, "the kernel refuses the packet filter"};
    }
    return WriteFrame(link.get(), {Frame::Kind::kStarted}, Block);
  };
  STOCKADE_TRY(FirstProcess first,
               StartConfined(spec, identity, std::move(trees), none, std::move(agent), announce));
  sockets.second = Fd();
  STOCKADE_TRY(const meter::Counters counters, jail::AttachWhenUp(spec, first.id(), sockets.first));
  if (!counters.empty() && !counters.Send(sockets.first.get()))
    return Cannot("hand over the counters");
  return first;
}

// Gives the last words.
Result<std::string> Serve() {
  // These numbers have a meaning to the jail, and must not be given to anything else.
  dup3(STDERR_FILENO, jail::kSpecDescriptor, O_CLOEXEC);
  dup3(STDERR_FILENO, jail::kReportDescriptor, O_CLOEXEC);
  STOCKADE_TRY(const Fd block_driver, PrepareKernel());
  STOCKADE_TRY(const Fd listener, Listen());
  for (;;) {
    const Fd link = AwaitHost(listener);
    const Result<std::string> set_up = AwaitSetUp(link);
    if (!set_up.ok()) continue;

    Result<FirstProcess> agent = StartAgent(link, *set_up, block_driver);
    if (!agent.ok()) {
      const bool unfit = agent.failure().code == ErrorCode::kPolicy;
      (void)WriteFrame(
          link.get(), {unfit ? Frame::Kind::kUnfit : Frame::Kind::kFailed, agent.failure().message},
          Block);
      sleep(1);  // For the frame to leave.
      return agent.failure();
    }
    pollfd end{.fd = agent->handle(), .events = POLLIN};
    TEMP_FAILURE_RETRY(poll(&end, 1, -1));
    return "the agent " + agent->End();
  }
}

}  // namespace
}  // namespace stockade::vm

int main() {
  const auto words = stockade::vm::Serve();
  (void)stockade::WriteAll(STDERR_FILENO, (words.ok() ? *words : words.failure().message) + '\n');
  tcdrain(STDERR_FILENO);
  return reboot(RB_AUTOBOOT);  // Which ends the hypervisor.
}
