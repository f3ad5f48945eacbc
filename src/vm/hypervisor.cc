#include "vm/hypervisor.h"

#include <unistd.h>

#include <chrono>
#include <string_view>

#include "base/text.h"
#include "base/units.h"
#include "environment/host.h"
#include "jail/identity.h"
#include "jail/kernel_files.h"
#include "jail/spec.h"

namespace stockade::vm {
namespace {

using environment::FindProgram;
using environment::Variable;

constexpr Duration kPatience = std::chrono::seconds(15);
constexpr Duration kEmulatedPatience = std::chrono::seconds(120);

Failure Unavailable(std::string message) {
  return {ErrorCode::kTierUnavailable, std::move(message)};
}

Result<std::string> FindAny(bool emulate) {
  if (std::string named = Variable("STOCKADE_HYPERVISOR"); !named.empty()) {
    if (named.starts_with('/') && access(named.c_str(), X_OK) == 0) return named;
    return Unavailable(Concat("STOCKADE_HYPERVISOR is ", named,
                              ", which is not the absolute path of a program: set it to that of "
                              "firecracker or qemu-system-x86_64"));
  }
  std::string found = emulate ? "" : FindProgram("firecracker");
  if (found.empty()) found = FindProgram("qemu-system-x86_64");
  if (!found.empty()) return found;
  return Unavailable(Concat("the microvm tier needs ", emulate ? "" : "firecracker or ",
                            "qemu-system-x86_64 on the PATH: install ",
                            emulate ? "" : "Firecracker, or ", "the package qemu-system-x86"));
}

// Releases call the two firecracker-VERSION and jailer-VERSION.
Result<std::string> FindJailer(const std::string& firecracker) {
  std::string beside = firecracker;
  constexpr std::string_view kName = "firecracker";
  beside.replace(beside.rfind('/') + 1, kName.size(), "jailer");
  if (access(beside.c_str(), X_OK) == 0) return beside;
  if (std::string found = FindProgram("jailer"); !found.empty()) return found;
  return Unavailable(
      Concat("root runs Firecracker only under its jailer: install that as ", beside));
}

Status CheckKvm() {
  if (access("/dev/kvm", R_OK | W_OK) == 0) return {};
  Failure failure = jail::Cannot("use /dev/kvm, which the microvm tier needs");
  failure.message += environment::Exists("/dev/kvm")
                         ? ". Join the group that owns it"
                         : ". Turn on virtualisation in the firmware, or nested virtualisation for "
                           "this machine; give a container `--device /dev/kvm`";
  return failure;
}

}  // namespace

Result<Hypervisor> Hypervisor::Find(bool emulate) {
  Hypervisor found;
  STOCKADE_TRY(found.program, FindAny(emulate));
  found.firecracker = environment::NameIn(found.program).starts_with("firecracker");
  found.emulated = emulate && !found.firecracker;
  if (!found.emulated) STOCKADE_CHECK(CheckKvm());
  STOCKADE_TRY(const jail::Identity identity, jail::Identity::Find(jail::kGuestId));
  if (found.firecracker && identity.replaces_root()) {
    STOCKADE_TRY(found.jailer, FindJailer(found.program));
  }
  found.program = environment::RealPath(found.program);

  found.patience = found.emulated ? kEmulatedPatience : kPatience;
  if (const std::string text = Variable("STOCKADE_BOOT_TIMEOUT"); !text.empty()) {
    const Result<Duration> stated = ParseDuration(text);
    if (!stated.ok()) return Unavailable("STOCKADE_BOOT_TIMEOUT: " + stated.failure().message);
    found.patience = *stated;
  }
  return found;
}

}  // namespace stockade::vm
