#include "tiers/gvisor/bundle.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <system_error>
#include <utility>

#include "base/json.h"
#include "base/text.h"
#include "environment/host.h"
#include "meter/gvisor_trace.h"
#include "tiers/linux/guest_view.h"
#include "tiers/linux/mount_info.h"

namespace stockade {
namespace {

using jail::Step;
using enum Step::Kind;

constexpr const char* kGuestRoot = "/bundle/root";

bool IsGvisorsOwn(const Step& step) {
  return IsWithin(step.guest, "/proc") || (IsWithin(step.guest, "/dev") && step.kind != kMount);
}

// A read-only folder within a writable one, such as a virtualenv in /tmp. Unless gVisor knows it
// for a mount, it has the other's device number, and the agent searches it for changes in every
// run.
bool IsInset(const Step& step, const std::vector<Step>& root) {
  const auto lies_in = [&](Step::Kind kind) {
    return std::ranges::any_of(root, [&](const Step& other) {
      return other.kind == kind && IsWithin(step.guest, other.guest);
    });
  };
  std::error_code error;
  return step.kind == kBind && (lies_in(kScratch) || lies_in(kMount)) && !lies_in(kHide) &&
         std::filesystem::is_directory(step.source, error);
}

// gVisor takes the root as read-only and unchanging. All else must be named, though it is already
// in place. What lies over these is the host kernel's to enforce, and so holds against gVisor too.
Json Configuration(const std::vector<Step>& root, uint64_t disk) {
  std::map<std::string, Step> shown = {{"/sys", {kBind}}};
  for (const Step& step : root) {
    if (step.kind == kScratch || step.kind == kMount || IsInset(step, root)) {
      shown[step.guest] = step;
    }
  }
  // Named semaphores need one lock under two names, which gVisor gives only to files of its own.
  Json::Array mounts = {
      Json::Object{{"destination", "/dev/shm"},
                   {"type", "tmpfs"},
                   {"options", Json::Array{Concat("size=", std::max<uint64_t>(disk, 1))}}}};
  for (const auto& [guest, step] : shown) {
    const std::string source = kGuestRoot + guest;
    const Json::Array options = {"rbind", "nosuid",
                                 step.kind == kScratch || step.write ? "rw" : "ro"};
    mounts.emplace_back(Json::Object{
        {"destination", guest}, {"type", "bind"}, {"source", source}, {"options", options}});
  }

  // gVisor asks for this one before it maps root. stockade-enter then gives it up.
  const Json::Array powers = {"CAP_SETFCAP"};
  const Json process = Json::Object{
      {"args", Json::Array{"/.stockade/bin/stockade-enter", kAgentPath}},
      {"cwd", "/"},
      {"user", Json::Object{{"uid", 0}, {"gid", 0}}},
      {"capabilities",
       Json::Object{{"bounding", powers}, {"effective", powers}, {"permitted", powers}}}};
  return Json::Object{{"ociVersion", "1.0.2"},
                      {"hostname", jail::kHostName},
                      {"root", Json::Object{{"path", kGuestRoot}, {"readonly", true}}},
                      {"process", process},
                      {"mounts", std::move(mounts)},

                      {"linux", Json::Object()}};
}

}  // namespace

void PlanBundle(const std::string& runsc, std::vector<Step> root, bool trace, jail::Spec& spec) {
  const bool shares = std::ranges::count(root, kMount, &Step::kind) != 0;
  const bool writes = std::ranges::any_of(root, &Step::write);
  std::erase_if(root, IsGvisorsOwn);
  root.insert(root.begin(), {kFile, "/proc/.keep"});  // runsc cannot make its mount point.
  spec.program = "/bin/runsc";
  spec.steps = {{kBind, spec.program, runsc},
                {kFile, "/bundle/config.json", Configuration(root, spec.disk).Dump()},
                {kDevice, "/dev/null", "/dev/null"},
                {kDevice, "/dev/urandom", "/dev/urandom"},
                {kProc, "/proc"},
                {kScratch, "/tmp"}};
  if (trace) spec.steps.push_back({kFile, "/bundle/trace.json", meter::TraceConfiguration()});
  // Later releases have more programs beside it.
  if (const std::string more = environment::FolderOf(runsc) + "/gvisor-bin";
      environment::Exists(more)) {
    spec.steps.push_back({kBind, "/bin/gvisor-bin", more});
  }
  std::ranges::move(Beneath(kGuestRoot, std::move(root)), std::back_inserter(spec.steps));
  // Unless the host changes some files too, gVisor may remember what it has seen of them.
  const std::string access = Concat("--file-access-mounts=", shares ? "shared" : "exclusive");
  // The jail has the cgroups.
  spec.arguments = {"--root=/tmp/state", "--platform=systrap", "--network=none",
                    "--ignore-cgroups",  "--overlay2=none",    access};
  // The kernel keeps a name that is mounted on from being moved only within the mover's own mount
  // namespace. gVisor's file server has the covers in its own, and gVisor's kernel does not.
  if (writes) spec.arguments.insert(spec.arguments.end(), {"--directfs=false", "--rootless"});
  if (trace) spec.arguments.emplace_back("--pod-init-config=/bundle/trace.json");
  spec.arguments.insert(spec.arguments.end(), {"run", "--bundle=/bundle", "sandbox"});
}

}  // namespace stockade
