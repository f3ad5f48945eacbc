// stockade-entry: the first program in a container. It checks the engine's work from inside, adds
// the process tier's seccomp filter, which an engine's profile cannot express, and becomes the
// agent.
#include <ifaddrs.h>
#include <linux/seccomp.h>
#include <net/if.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <span>
#include <system_error>

#include "base/fd.h"
#include "base/sys_jail.h"
#include "jail/filter/program.h"
#include "jail/kernel_files.h"
#include "tiers/docker/entry/entry.h"

namespace stockade::docker {
namespace {

using jail::Cannot;

bool HasCapabilities() {
  for (int capability = 0;; ++capability) {
    if (const int held = prctl(PR_CAPBSET_READ, capability, 0, 0, 0); held != 0) return held > 0;
  }
}

// Whether a device of that kind is up.
bool HasDevice(bool loopback) {
  ifaddrs* devices = nullptr;
  if (getifaddrs(&devices) != 0) return true;
  const unsigned wanted = IFF_UP | (loopback ? IFF_LOOPBACK : 0);
  bool found = false;
  for (const ifaddrs* device = devices; device != nullptr; device = device->ifa_next) {
    found = found || (device->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == wanted;
  }
  freeifaddrs(devices);
  return found;
}

Status CheckWall() {
  const auto given = [](std::string_view what) {
    return Failure{ErrorCode::kTierUnavailable,
                   Concat("the engine gave it ", what, ": look at the engine's own defaults")};
  };
  struct statvfs root{};
  if (statvfs("/", &root) != 0 || (root.f_flag & ST_RDONLY) == 0) return given("a writable root");
  if (getuid() == 0 || geteuid() == 0) return given("the user root");
  if (HasCapabilities()) return given("capabilities");
  if (HasDevice(/*loopback=*/false)) return given("a network");
  if (!HasDevice(/*loopback=*/true)) {
    return Failure{ErrorCode::kTierUnavailable,
                   "it has no loopback: name the engine's default runtime in docker.runtime"};
  }
  return {};
}

// As in jail/confine.cc.
Status Confine() {
  for (const auto& [resource, most] : std::array<std::pair<int, rlim_t>, 4>{
           {{RLIMIT_CORE, 1}, {RLIMIT_NOFILE, 16384}, {RLIMIT_RTPRIO, 0}, {RLIMIT_NICE, 0}}}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    if (limit.rlim_max == 0) continue;
    limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, most);
    if (setrlimit(resource, &limit) != 0) return Cannot("set a resource limit");
  }
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return Cannot("set no_new_privs");
  const sock_fprog program = jail::FilterProgram();
  if (sys::SeccompFilter(&program, SECCOMP_FILTER_FLAG_SPEC_ALLOW) == 0) return {};
  if (errno == EINVAL && sys::SeccompFilter(&program, 0) == 0) return {};  // gVisor lacks the flag.
  return Cannot("apply seccomp");
}

Status MakeFolder(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (!error) return {};
  return Failure{ErrorCode::kTierUnavailable,
                 Concat("cannot make ", path.string(), ": ", error.message())};
}

Status RunErrand(std::string_view flag, std::span<char*> paths) {
  std::string answer;
  for (const char* path : paths) {
    if (flag == kMakeFlag) STOCKADE_CHECK(MakeFolder(path));
    answer += Identify(path);
  }
  STOCKADE_CHECK(WriteAll(STDOUT_FILENO, answer + '\n'));
  STOCKADE_CHECK(ReadAll(STDIN_FILENO, 0, "the input"));
  return {};
}

Status Enter(std::span<char*> arguments) {
  if (arguments.empty()) return Failure{ErrorCode::kInvalid, "only Stockade runs this program"};
  umask(022);
  if (arguments[0] == kIdentifyFlag || arguments[0] == kMakeFlag) {
    return RunErrand(arguments[0], arguments.subspan(1));
  }
  STOCKADE_CHECK(CheckWall());
  for (; arguments.size() > 3 && arguments[0] == kLinkFlag; arguments = arguments.subspan(3)) {
    const std::filesystem::path path = arguments[1];
    STOCKADE_CHECK(MakeFolder(path.parent_path()));
    if (symlink(arguments[2], path.c_str()) != 0 && errno != EEXIST) {
      return Cannot("make " + path.string());
    }
  }
  STOCKADE_CHECK(Confine());
  std::array<char*, 1> no_variables{};
  execve(arguments[0], arguments.data(), no_variables.data());
  return Cannot("start the agent");
}

}  // namespace
}  // namespace stockade::docker

int main(int argc, char** argv) {
  const stockade::Status status = stockade::docker::Enter({argv + 1, argv + argc});
  if (!status.ok()) (void)stockade::WriteAll(STDERR_FILENO, status.failure().message + '\n');
  return status.ok() ? 0 : 1;
}
