// QEMU's microvm. Its vsock would need the host's vhost device, so the link is a virtio serial
// port.
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>
#include <x86intrin.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <thread>
#include <utility>

#include "base/json.h"
#include "base/text.h"
#include "jail/kernel_files.h"
#include "vm/kernel.h"
#include "vm/machine.h"

namespace stockade::vm {
namespace {

constexpr size_t kChunkSize = size_t{128} << 10U;

// An emulated kernel cannot calibrate the counter, which runs at the host's rate, and hangs.
uint64_t CounterKilohertz() {
  // The reading that was disturbed least.
  const auto read = [] {
    std::pair<Instant, uint64_t> best;
    Duration least = Duration::max();
    for (int attempt = 0; attempt < 8; ++attempt) {
      const Instant before = Clock().Now();
      const uint64_t count = __rdtsc();
      if (const Duration took = Clock().Now() - before; took < least) {
        least = took;
        best = {before, count};
      }
    }
    return best;
  };
  const auto [start, first] = read();
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  const auto [end, last] = read();
  return (last - first) * 1'000'000 / static_cast<uint64_t>((end - start).count());
}

class Qemu final : public Machine {
 public:
  Qemu(Enclosure enclosure, Shape shape) : Machine(std::move(enclosure), shape) {}

  Status Boot() override {
    std::string arguments = KernelArguments() + " reboot=t";
    if (enclosure_.hypervisor.emulated) {
      arguments += Concat(" tsc_early_khz=", CounterKilohertz(),
                          " tsc=reliable no_timer_check mitigations=off init_on_alloc=0");
    }
    STOCKADE_CHECK(Start({"-kernel", Concat(kFileFolder, kKernelFile), "-initrd",
                          Concat(kFileFolder, kInitramfsFile), "-append", arguments}));
    return Greet();
  }

  Status Save() override {
    STOCKADE_CHECK(Ask("stop"));
    STOCKADE_CHECK(Ask("migrate-set-parameters", {{"max-bandwidth", int64_t{1} << 40U}}));
    return Migrate("migrate", O_WRONLY);
  }

  Status Restore() override {
    STOCKADE_CHECK(Start({"-incoming", "defer"}));
    STOCKADE_CHECK(Migrate("migrate-incoming", O_RDONLY));
    STOCKADE_CHECK(Ask("cont"));
    return Greet();
  }

 private:
  Status Start(std::vector<std::string> arguments) {
    const bool emulated = enclosure_.hypervisor.emulated;
    const auto add = [&arguments](std::string option, std::string value) {
      arguments.push_back(std::move(option));
      arguments.push_back(std::move(value));
    };
    arguments.insert(arguments.end(), {"-nodefaults", "-no-user-config", "-no-reboot"});
    add("-machine", "microvm");
    add("-accel", emulated ? "tcg,tb-size=128" : "kvm");
    // The guest gets no virtualisation of its own. Libraries know the emulated model, which
    // has nothing that is slow to emulate.
    add("-cpu", emulated ? "Westmere" : "host,-vmx,-svm");
    add("-m", Concat(shape_.mebibytes));
    add("-smp", Concat(shape_.cpus));
    add("-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny");
    add("-display", "none");
    add("-nic", "none");
    add("-serial", "stdio");
    add("-chardev", "socket,id=monitor,fd=3");
    add("-mon", "monitor,mode=control");
    add("-chardev", "socket,id=link,fd=4");
    add("-device", "virtio-serial-device,max_ports=2");
    add("-device", "virtserialport,chardev=link");
    for (const auto& [name, write] : Drives()) {
      add("-drive", Concat("if=none,format=raw,file.locking=off,id=", name, ",file=", kFileFolder,
                           name, write ? ",cache=unsafe,werror=report" : ",readonly=on"));
      add("-device", Concat("virtio-blk-device,drive=", name));
    }

    STOCKADE_TRY(auto monitor, MakeSocketPair());
    STOCKADE_TRY(auto link, MakeSocketPair());
    STOCKADE_CHECK(Launch(std::move(arguments), {monitor.second.get(), link.second.get()}));
    monitor_ = std::move(monitor.first);
    link_ = std::move(link.first);
    fcntl(link_.get(), F_SETFL, O_NONBLOCK);
    return Ask("qmp_capabilities");
  }

  // Through a socket, so that QEMU cannot change the snapshot that it reads. Newer releases also
  // refuse a file's descriptor.
  Status Migrate(std::string_view command, int access) {
    const std::string& path = PathOf(kStateFile);
    const Fd file(open(path.c_str(), access | O_CLOEXEC));
    if (!file.valid()) return jail::Cannot("open " + path);
    STOCKADE_TRY(auto ends, MakeSocketPair());
    STOCKADE_CHECK(Ask("getfd", {{"fdname", "state"}}, ends.second.get()));
    ends.second = Fd();
    const Json events = Json::Object{{"capability", "events"}, {"state", true}};
    STOCKADE_CHECK(Ask("migrate-set-capabilities", {{"capabilities", Json::Array{events}}}));
    STOCKADE_CHECK(Ask(command, {{"uri", "fd:state"}}));
    const Fd stream = std::move(ends.first);
    fcntl(stream.get(), F_SETFL, O_NONBLOCK);
    STOCKADE_CHECK(access == O_RDONLY ? Feed(stream, file) : Drain(stream, file));
    while (migration_ != "completed" && migration_ != "failed") STOCKADE_CHECK(Next());
    if (migration_ == "completed") return {};
    return Failure{ErrorCode::kTierUnavailable, Concat("QEMU cannot use the snapshot ", path)};
  }

  Status Feed(const Fd& stream, const Fd& file) {
    std::string chunk(kChunkSize, '\0');
    for (ssize_t size = 0; (size = read(file.get(), chunk.data(), chunk.size())) > 0;) {
      // If QEMU has stopped reading, it says why.
      if (!WriteFully(stream.get(), {chunk.data(), static_cast<size_t>(size)}, await()).ok()) break;
    }
    shutdown(stream.get(), SHUT_WR);
    return {};
  }

  Status Drain(const Fd& stream, const Fd& file) {
    for (std::string chunk(kChunkSize, '\0');;) {
      STOCKADE_CHECK(await()(stream.get(), POLLIN));
      const ssize_t size = read(stream.get(), chunk.data(), chunk.size());
      if (size == 0) return {};
      if (size < 0 && errno != EAGAIN) return jail::Cannot("read a snapshot from QEMU");
      if (size > 0) STOCKADE_CHECK(WriteAll(file.get(), {chunk.data(), static_cast<size_t>(size)}));
    }
  }

  Status Ask(std::string_view command, Json::Object arguments = {}, int descriptor = -1) {
    std::string line =
        Json(Json::Object{{"execute", command}, {"arguments", std::move(arguments)}}).Dump() + '\n';
    iovec part{line.data(), line.size()};
    msghdr message{.msg_iov = &part, .msg_iovlen = 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    if (descriptor >= 0) {
      const cmsghdr header{
          .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
      std::memcpy(control.data(), &header, sizeof header);
      std::memcpy(&control[CMSG_LEN(0)], &descriptor, sizeof descriptor);
      message.msg_control = control.data();
      message.msg_controllen = control.size();
    }
    sendmsg(monitor_.get(), &message, MSG_NOSIGNAL);  // If QEMU is gone, the next read says so.
    for (;;) {
      STOCKADE_TRY(const Json answer, Next());
      if (answer.Find("return") != nullptr) return {};
      if (answer.Find("error") == nullptr) continue;
      return Failure{ErrorCode::kTierUnavailable,
                     Concat("QEMU refused ", command, ": ", answer["error"]["desc"].StringOr(""))};
    }
  }

  Result<Json> Next() {
    STOCKADE_TRY(const std::string line, ReadLine(monitor_.get(), await()));
    STOCKADE_TRY(Json said, Json::Parse(line));
    if (said["event"].StringOr("") == "MIGRATION") migration_ = said["data"]["status"].StringOr("");
    return said;
  }

  Fd monitor_;
  std::string migration_;
};

}  // namespace

std::unique_ptr<Machine> MakeQemu(Enclosure enclosure, Shape shape) {
  return std::make_unique<Qemu>(std::move(enclosure), shape);
}

}  // namespace stockade::vm
