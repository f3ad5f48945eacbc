#include "tiers/docker/keeper/request.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "jail/cpu_quota.h"
#include "jail/kernel_files.h"
#include "tiers/docker/entry/entry.h"
#include "tiers/docker/keeper/leftovers.h"

namespace stockade::docker {
namespace {

using jail::Step;
using Array = Json::Array;
using Object = Json::Object;

Json ReadOnlyBind(const std::string& host, const std::string& guest) {
  return Object{{"Type", "bind"},
                {"Source", host},
                {"Target", guest},
                {"ReadOnly", true},
                {"BindOptions", Object{{"NonRecursive", true}}}};
}

// To tmpfs, a size of 0 means no limit.
std::string CommonTmpfsOptions(uint64_t size) {
  return Concat("nosuid,nodev,exec,mode=755,size=", std::max<uint64_t>(size, 1));
}

std::string TmpfsOptions(uint64_t size, uint64_t names) {
  return Concat(CommonTmpfsOptions(size), ",nr_inodes=", names, ",uid=", jail::kGuestId,
                ",gid=", jail::kGuestId);
}

Json VolumeMount(const std::string& name, const std::string& target, bool write) {
  return Object{{"Type", "volume"},
                {"Source", name},
                {"Target", target},
                {"ReadOnly", !write},
                {"VolumeOptions", Object{{"NoCopy", true}}}};
}

// Naming any replaces the engine's own list.
Array MaskedPaths(const jail::Spec& spec) {
  Array paths = {"/proc/acpi",
                 "/proc/asound",
                 "/proc/interrupts",
                 "/proc/kcore",
                 "/proc/latency_stats",
                 "/proc/sched_debug",
                 "/proc/scsi",
                 "/proc/timer_list",
                 "/proc/timer_stats",
                 "/sys/firmware",
                 "/sys/devices/virtual/powercap"};
  for (const Step& step : spec.steps) {
    if (step.kind == Step::Kind::kHide && step.guest.starts_with("/proc/")) {
      paths.emplace_back(step.guest);
    }
  }
  return paths;
}

// For a resolv.conf and hosts that the engine makes.
void SetNames(const jail::Spec& spec, Json& host) {
  for (const Step& step : spec.steps) {
    if (step.kind != Step::Kind::kFile || step.guest != "/etc/resolv.conf") continue;
    host.Set("Dns", Array{PartsOf(Trim(step.source), ' ').back()});
  }
  host.Set("DnsSearch", Array{"."});
  host.Set("DnsOptions", Array{"ndots:1"});  // Any option keeps the host's out.
  host.Set("ExtraHosts", Array{Concat(jail::kHostName, ":127.0.0.1")});
}

void SetSysctls(Json& host) {
  Json sysctls = Object{{"net.ipv4.ip_unprivileged_port_start", "0"}};
  // Older Dockers take ::1 away.
  if (access("/proc/sys/net/ipv6", F_OK) == 0) sysctls.Set("net.ipv6.conf.lo.disable_ipv6", "0");
  host.Set("Sysctls", std::move(sysctls));
}

void AddCovers(const Layout& layout, const Order& order, Json& host) {
  // Unless told, Podman fills a tmpfs with what it covers.
  const char* options = order.podman ? "ro,size=1,notmpcopyup" : "ro,size=1";
  for (const auto& [guest, folder] : layout.covers) {
    if (folder) host.Find("Tmpfs")->Set(guest, options);
    if (!folder) host.Find("Mounts")->array()->push_back(ReadOnlyBind("/dev/null", guest));
  }
}

void AddWritablePlaces(const jail::Spec& spec, const Order& order, const std::string& name,
                       Json& host) {
  // Podman has its own word for the owner, and none for the number of names.
  const std::string options = order.podman ? CommonTmpfsOptions(spec.disk) + ",U,notmpcopyup"
                                           : TmpfsOptions(spec.disk, spec.inodes());
  for (const Step& step : spec.steps) {
    if (step.kind != Step::Kind::kScratch) continue;
    host.Find("Tmpfs")->Set(step.guest, options);
  }
  for (size_t i = 0; i < order.volumes.size(); ++i) {
    if (const Order::Volume& volume = order.volumes[i]; !volume.guest.empty()) {
      host.Find("Mounts")->array()->push_back(
          VolumeMount(VolumeName(name, i), volume.guest, volume.write));
    }
  }
}

// Podman ignores MaskedPaths, and adds a writable /run of no set size to a read-only root.
void AdaptToPodman(Json& host) {
  std::string masks;
  for (const Json& path : *host["MaskedPaths"].array()) {
    masks += Concat(masks.empty() ? "mask=" : ":", path.StringOr(""));
  }
  host.Find("SecurityOpt")->array()->emplace_back(std::move(masks));
  host.Find("Tmpfs")->Set("/run", "ro");
  // On Red Hat's systems, mounts.conf would put the host's subscription there.
  host.Find("Tmpfs")->Set("/run/secrets", "ro,size=1,notmpcopyup");
}

Failure Unenforced(std::string_view key, std::string_view controller) {
  return {ErrorCode::kTierUnavailable,
          Concat("the container engine cannot enforce limits.", key,
                 ": it needs the cgroup controller `", controller,
                 "`. See the warnings of `docker info`; a rootless engine needs cgroup ",
                 "v2, a systemd session, and `Delegate=cpu memory pids` for user@.service")};
}

}  // namespace

Json WalledRequest(const Layout& layout, Array arguments, const std::string& runtime) {
  Array mounts;
  for (const auto& [host, guest] : layout.binds) mounts.push_back(ReadOnlyBind(host, guest));
  Object host = {{"Runtime", runtime},
                 {"NetworkMode", "none"},
                 {"IpcMode", "private"},
                 {"CgroupnsMode", "private"},
                 {"ReadonlyRootfs", true},
                 {"CapDrop", Array{"ALL"}},
                 {"SecurityOpt", Array{"no-new-privileges"}},
                 {"Init", false},
                 {"LogConfig", Object{{"Type", "none"}}},
                 {"Mounts", std::move(mounts)},
                 {"Tmpfs", Object()}};
  // The image is our own, and so has no entrypoint, volume or health check to begin with.
  return Object{
      {"Image", layout.image},
      {"Entrypoint", Array{kEntryPath}},
      {"Cmd", std::move(arguments)},
      {"User", Concat(jail::kGuestId, ':', jail::kGuestId)},
      {"Hostname", jail::kHostName},
      {"Labels", OwnerLabels()},
      {"StopSignal",
       "SIGKILL"},  // Process 1 ignores others, for which Podman would wait.
                    // The agent exits when its input ends, so a container dies with its attachment.
      {"OpenStdin", true},
      {"StdinOnce", true},
      {"AttachStdin", true},
      {"AttachStdout", true},
      {"AttachStderr", true},
      {"HostConfig", std::move(host)}};
}

Array VolumeRequests(const Order& order, const std::string& name) {
  Array requests;
  for (const Order::Volume& volume : order.volumes) {
    const Object options = {
        {"type", "tmpfs"}, {"device", "tmpfs"}, {"o", TmpfsOptions(volume.size, volume.names)}};
    requests.emplace_back(Object{{"Name", VolumeName(name, requests.size())},
                                 {"Driver", "local"},
                                 {"DriverOpts", options},
                                 {"Labels", OwnerLabels()}});
  }
  return requests;
}

void AddStores(const Order& order, const std::string& name, Json& request) {
  Array& mounts = *request.Find("HostConfig")->Find("Mounts")->array();
  for (size_t i = 0; i < order.volumes.size(); ++i) {
    mounts.push_back(VolumeMount(VolumeName(name, i), order.volumes[i].store, true));
  }
}

Json SandboxRequest(const jail::Spec& spec, const Order& order, const Layout& layout,
                    const std::string& name) {
  Json request =
      WalledRequest(layout, {spec.arguments.begin(), spec.arguments.end()}, order.runtime);
  Json& host = *request.Find("HostConfig");
  host.Set("AutoRemove", true);
  host.Set("Memory", spec.memory);
  host.Set("MemorySwap", spec.memory);  // The two together, so no swap.
  host.Set("PidsLimit", spec.tasks);
  host.Set("CpuPeriod", jail::CpuQuota::For(spec.cpus).period);
  host.Set("CpuQuota", jail::CpuQuota::For(spec.cpus).quota);
  host.Set("MaskedPaths", MaskedPaths(spec));
  SetSysctls(host);
  if (!layout.has_name_files) SetNames(spec, host);
  AddCovers(layout, order, host);
  AddWritablePlaces(spec, order, name, host);
  AddStores(order, name, request);
  if (order.podman) AdaptToPodman(host);
  // The runtime still makes a network namespace, with a loopback.
  request.Set("NetworkDisabled", layout.has_name_files);
  return request;
}

Status CheckCgroups(const Json& info) {
  const Json::Array* options = info["SecurityOptions"].array();
  const bool rootless =
      options != nullptr && std::ranges::count(*options, Json("name=rootless")) > 0;
  // Without systemd, rootless Podman makes no cgroup, and still reports the limits as set.
  const bool delegated =
      info["CgroupDriver"] == Json("systemd") && info["CgroupVersion"] != Json("1");
  if (info["CgroupDriver"] == Json("none") || (rootless && !delegated)) {
    return Unenforced("memory", "memory");
  }
  return {};
}

Result<std::vector<std::string>> CheckKept(const jail::Spec& spec, const Order& order,
                                           const Json& kept) {
  if (!order.runtime.empty() && kept["Runtime"] != Json(order.runtime)) {
    return Failure{ErrorCode::kTierUnavailable,
                   Concat("the container engine does not let a container choose the runtime \"",
                          order.runtime, "\": use Docker for that, or leave docker.runtime out")};
  }
  if (kept["Memory"] != Json(spec.memory)) return Unenforced("memory", "memory");
  if (kept["PidsLimit"] != Json(spec.tasks)) return Unenforced("processes", "pids");
  const bool has_quota = kept["CpuQuota"] == Json(jail::CpuQuota::For(spec.cpus).quota);
  if (!has_quota && order.cpus_stated) return Unenforced("cpus", "cpu");
  std::vector<std::string> controls = {"cgroup_memory", has_quota ? "cgroup_cpus" : "no_cpu_limit",
                                       "cgroup_processes", "tmpfs_disk"};
  if (kept["MemorySwap"] != Json(spec.memory)) controls.emplace_back("no_swap_limit");
  return controls;
}

}  // namespace stockade::docker
