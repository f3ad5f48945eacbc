// Firecracker, through its HTTP API. The link is a vsock connection.
#include <sys/socket.h>
#include <sys/un.h>

#include <chrono>
#include <utility>

#include "base/json.h"
#include "base/text.h"
#include "jail/kernel_files.h"
#include "vm/kernel.h"
#include "vm/machine.h"

namespace stockade::vm {
namespace {

constexpr size_t kMaxAnswer = 65536;

std::string Shared(std::string_view name) { return Concat(kFileFolder, name); }

class Firecracker final : public Machine {
 public:
  Firecracker(Enclosure enclosure, Shape shape) : Machine(std::move(enclosure), shape) {}

  Status Boot() override {
    STOCKADE_CHECK(Start());
    STOCKADE_CHECK(Ask("PUT /machine-config", {{"vcpu_count", shape_.cpus},
                                               {"mem_size_mib", shape_.mebibytes},
                                               {"track_dirty_pages", true}}));
    STOCKADE_CHECK(Ask("PUT /boot-source", {{"kernel_image_path", Shared(kKernelFile)},
                                            {"initrd_path", Shared(kInitramfsFile)},
                                            {"boot_args", KernelArguments() + " reboot=k"}}));
    for (const auto& [name, write] : Drives()) {
      STOCKADE_CHECK(Ask(Concat("PUT /drives/", name), {{"drive_id", name},
                                                        {"path_on_host", Shared(name)},
                                                        {"is_root_device", false},
                                                        {"is_read_only", !write}}));
    }
    STOCKADE_CHECK(
        Ask("PUT /vsock", {{"guest_cid", 3}, {"uds_path", Concat(kSocketFolder, "vsock")}}));
    STOCKADE_CHECK(Ask("PUT /actions", {{"action_type", "InstanceStart"}}));
    return Reach();
  }

  // The difference from a machine that has not run is complete, and has only the pages in use.
  Status Save() override {
    link_ = Fd();
    STOCKADE_CHECK(Ask("PATCH /vm", {{"state", "Paused"}}));
    return Ask("PUT /snapshot/create", {{"snapshot_type", "Diff"},
                                        {"snapshot_path", Shared(kStateFile)},
                                        {"mem_file_path", Shared(kMemoryFile)}});
  }

  Status Restore() override {
    STOCKADE_CHECK(Start());
    const Json memory =
        Json::Object{{"backend_type", "File"}, {"backend_path", Shared(kMemoryFile)}};
    STOCKADE_CHECK(
        Ask("PUT /snapshot/load",
            {{"snapshot_path", Shared(kStateFile)}, {"mem_backend", memory}, {"resume_vm", true}}));
    return Reach();
  }

 private:
  Status Start() {
    STOCKADE_CHECK(Launch({"--api-sock", Concat(kSocketFolder, "api"), "--level", "Error"}));
    STOCKADE_TRY(api_, Connect("api"));
    return {};
  }

  // All connections are made before any guest code runs, while Firecracker's folder can be trusted.
  Result<Fd> Connect(std::string_view name) {
    sockaddr_un address{.sun_family = AF_UNIX};
    Concat("/proc/self/fd/", enclosed_->root.get(), kSocketFolder, name)
        .copy(address.sun_path, sizeof address.sun_path - 1);
    for (;;) {
      Fd stream(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
      if (connect(stream.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
        return stream;
      }
      STOCKADE_CHECK(Wait({}, std::chrono::milliseconds(1)));
    }
  }

  // A connection is closed if init does not listen yet, or if the device is being reset.
  Status Reach() {
    const auto attempt = [this]() -> Status {
      STOCKADE_TRY(link_, Connect("vsock"));
      STOCKADE_CHECK(WriteFully(link(), Concat("CONNECT ", kVsockPort, '\n'), await()));
      STOCKADE_CHECK(ReadLine(link(), await()));
      return Greet();
    };
    for (;;) {
      Status reached = attempt();
      if (reached.ok() || reached.failure().code != ErrorCode::kNetwork) return reached;
      STOCKADE_CHECK(Wait({}, std::chrono::milliseconds(5)));
    }
  }

  Status Ask(std::string_view request, Json::Object members) {
    const std::string body = Json(std::move(members)).Dump();
    STOCKADE_CHECK(WriteFully(api_.get(),
                              Concat(request, " HTTP/1.1\r\nContent-Type: application/json\r\n",
                                     "Content-Length: ", body.size(), "\r\n\r\n", body),
                              await()));
    std::string head;
    while (!head.ends_with("\n\n") && head.size() < kMaxAnswer) {
      STOCKADE_TRY(const std::string line, ReadLine(api_.get(), await()));
      head += ToLower(line) + '\n';
    }
    const size_t size =
        std::min<size_t>(jail::Field(head, "content-length:").value_or(0), kMaxAnswer);
    STOCKADE_TRY(const std::string answer, ReadExactly(api_.get(), size, await()));
    if (head.starts_with("http/1.1 2")) return {};
    const Result<Json> fault = Json::Parse(answer);
    return Failure{ErrorCode::kTierUnavailable,
                   Concat("Firecracker refused ", request, ": ",
                          fault.ok() ? (*fault)["fault_message"].StringOr(answer) : answer)};
  }

  Fd api_;
};

}  // namespace

std::unique_ptr<Machine> MakeFirecracker(Enclosure enclosure, Shape shape) {
  return std::make_unique<Firecracker>(std::move(enclosure), shape);
}

}  // namespace stockade::vm
