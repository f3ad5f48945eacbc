#include "tiers/linux/guest_view.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <system_error>
#include <utility>

#include "base/text.h"
#include "environment/cache.h"
#include "environment/host.h"
#include "environment/view.h"
#include "tiers/linux/image_steps.h"
#include "tiers/linux/limits.h"
#include "tiers/linux/protection.h"

namespace stockade {
namespace {

namespace fs = std::filesystem;
using jail::Step;
using Steps = std::vector<Step>;
using enum Step::Kind;

void AddHostSystem(const GuestNetwork& network, Steps& steps) {
  std::error_code error;
  for (const char* path : {"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"}) {
    if (const fs::path target = fs::read_symlink(path, error); !error) {
      steps.push_back({kLink, path, target});
    } else if (fs::exists(path, error)) {
      steps.push_back({kBind, path, path});
    }
  }
  // These hold people's own work and settings, not programs.
  for (const char* path : {"/usr/src", "/usr/local/src", "/usr/local/etc"}) {
    if (fs::canonical(path, error) == path) steps.push_back({kHide, path});
  }
  // Public tables, without which programs cannot find their libraries, commands or fonts.
  for (const char* path : {"/etc/alternatives", "/etc/fonts", "/etc/ld.so.cache", "/etc/mime.types",
                           "/etc/protocols", "/etc/services", "/etc/ssl/certs"}) {
    if (fs::exists(path, error)) steps.push_back({kBind, path, path});
  }
  for (const std::string& path : network.host_folders) {
    if (fs::exists(path, error)) steps.push_back({kBind, path, path});
  }
  steps.push_back({kLink, "/etc/os-release", "/usr/lib/os-release"});
}

// It must leave room for the mounts, even where the tier puts those in place itself.
Status AddImage(const Policy& policy, const std::string& image_root, Steps& steps) {
  Steps own = steps;
  for (const Mount& mount : policy.mounts) own.push_back({kMount, mount.guest.text(), mount.host});
  STOCKADE_TRY(Steps shown, PlanImage(image_root, own));
  std::ranges::move(shown, std::back_inserter(steps));
  return {};
}

void AddSettings(const std::string& shell, Steps& steps) {
  const std::string id = Concat(jail::kGuestId);
  steps.insert(
      steps.end(),
      {{kFile, "/etc/passwd",
        Concat("root:x:0:0::/:/bin/false\nsandbox:x:", id, ':', id, "::", kHome, ':', shell,
               "\nnobody:x:65534:65534::/:/bin/false\n")},
       {kFile, "/etc/group", Concat("root:x:0:\nsandbox:x:", id, ":\nnogroup:x:65534:\n")},
       {kFile, "/etc/hostname", Concat(jail::kHostName, '\n')},
       {kFile, "/etc/hosts", Concat("127.0.0.1 localhost ", jail::kHostName, "\n::1 localhost\n")},
       {kFile, "/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"},
       {kLink, "/etc/mtab", "/proc/self/mounts"}});
}

void AddKernelFolders(const Limits& limits, Steps& steps) {
  for (const char* path :
       {"/dev/full", "/dev/null", "/dev/random", "/dev/tty", "/dev/urandom", "/dev/zero"}) {
    if (access(path, F_OK) == 0) steps.push_back({kDevice, path, path});
  }
  const auto cpus = [](int64_t count) { return count > 1 ? Concat("0-", count - 1, '\n') : "0\n"; };
  const std::string all_cpus = cpus(sysconf(_SC_NPROCESSORS_CONF));
  steps.insert(steps.end(), {{kTerminals, "/dev/pts"},
                             {kLink, "/dev/ptmx", "pts/ptmx"},
                             {kLink, "/dev/fd", "/proc/self/fd"},
                             {kLink, "/dev/stdin", "/proc/self/fd/0"},
                             {kLink, "/dev/stdout", "/proc/self/fd/1"},
                             {kLink, "/dev/stderr", "/proc/self/fd/2"},
                             {kProc, "/proc"},
                             // No namespace covers these two.
                             {kHide, "/proc/cmdline"},
                             {kHide, "/proc/keys"},
                             // The C library counts CPUs here, and pools size themselves by that.
                             {kFile, "/sys/devices/system/cpu/online", cpus(GuestCpuCount(limits))},
                             {kFile, "/sys/devices/system/cpu/possible", all_cpus},
                             {kFile, "/sys/devices/system/cpu/present", all_cpus}});
}

void AddWorkspaceAlias(const Policy& policy, Steps& steps) {
  const std::string& alias = policy.workspace_alias;
  const auto meets = [&alias](const std::string& path) {
    return IsWithin(path, alias) || IsWithin(alias, path);
  };
  const auto meets_mount = [&meets](const Mount& mount) { return meets(mount.guest.text()); };
  if (!alias.empty() && std::ranges::none_of(steps, meets, &Step::guest) &&
      std::ranges::none_of(policy.mounts, meets_mount)) {
    steps.push_back({kLink, alias, "/workspace"});
  }
}

// The folder of another tier's runtime may be a home, with projects in it.
bool HoldsMount(const std::string& path, const Steps& steps) {
  const std::string folder = environment::RealPath(path + '/');
  return !folder.empty() && std::ranges::any_of(steps, [&folder](const Step& step) {
    return step.write && IsWithin(step.source, folder);
  });
}

}  // namespace

Result<Steps> PlanRoot(const Site& site, const std::string& runtime_folder) {
  const auto& [policy, environment, network, copies, host_programs] = site;
  Steps steps;
  const bool has_image = !environment.image_root.empty();
  if (!has_image) AddHostSystem(network, steps);
  AddSettings(environment.shell, steps);
  for (const auto& [path, text] : network.files) steps.push_back({kFile, path, text});
  AddKernelFolders(policy.limits, steps);
  for (const char* path : {"/workspace", "/tmp", "/var/tmp", "/dev/shm", kHome}) {
    steps.push_back({kScratch, path});
  }
  steps.push_back({kBind, "/.stockade", runtime_folder + "/guest"});
  for (const auto& [host, guest] : environment.binds) steps.push_back({kBind, guest, host});
  for (const auto& [guest, target] : environment.links) steps.push_back({kLink, guest, target});
  for (const std::string& guest : environment.hidden) steps.push_back({kHide, guest});
  AddWorkspaceAlias(policy, steps);
  if (has_image) STOCKADE_CHECK(AddImage(policy, environment.image_root, steps));
  if (copies == nullptr) {
    for (const Mount& mount : policy.mounts) {
      STOCKADE_TRY(Step step, PlanMount(mount));
      steps.push_back(std::move(step));
    }
  } else {
    for (const Copy& copy : *copies) {
      if (copy.is_file) steps.push_back({kLink, copy.guest, copy.store + "/file"});
    }
  }
  // A folder comes before what lies in it, and at the same path the later step covers the earlier.
  std::ranges::stable_sort(steps, {}, &Step::guest);
  std::vector<std::string> trusted = environment.trusted;
  trusted.insert(trusted.end(), {runtime_folder, "/proc/self/exe"});
  std::ranges::copy_if(host_programs, std::back_inserter(trusted),
                       [&steps](const std::string& path) { return !HoldsMount(path, steps); });
  if (std::ranges::any_of(policy.mounts, &Mount::write)) {
    std::ranges::move(environment::MakeCaches(), std::back_inserter(trusted));
  }
  STOCKADE_TRY(const Steps covers, PlanProtection(policy, steps, trusted));
  steps.insert(steps.end(), covers.begin(), covers.end());
  return steps;
}

Steps Beneath(std::string_view folder, Steps steps) {
  for (Step& step : steps) step.guest.insert(0, folder);
  return steps;
}

}  // namespace stockade
