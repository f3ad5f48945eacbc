#include "tiers/docker/places.h"

#include <algorithm>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>

#include "base/text.h"
#include "tiers/docker/entry/entry.h"
#include "tiers/linux/mount_info.h"

namespace stockade::docker {
namespace {

using jail::Step;
using enum Step::Kind;

// Holds what belongs in a scratch folder, such as a virtualenv in /tmp.
constexpr std::string_view kAside = "/.aside";

bool IsBeneath(const std::string& path, const std::string& folder) {
  return !folder.empty() && path != folder && IsWithin(path, folder);
}

// Empty if it lies in none.
std::string ScratchAround(const std::vector<Step>& steps, const std::string& path) {
  const auto found = std::ranges::find_if(steps, [&](const Step& step) {
    return step.kind == kScratch && IsBeneath(path, step.guest);
  });
  return found == steps.end() ? "" : found->guest;
}

// The innermost.
const Order::Volume* VolumeAround(const Order& order, const std::string& path) {
  const Order::Volume* found = nullptr;
  for (const Order::Volume& volume : order.volumes) {
    if (IsBeneath(path, volume.guest)) found = &volume;
  }
  return found;
}

// An engine makes a mount point that is missing, and under gVisor does so in the host's own folder.
Status CheckMountPoint(const std::vector<Step>& steps, const std::string& guest) {
  std::string problem;
  for (const Step& step : steps) {
    if (!IsBeneath(guest, step.guest)) continue;
    if (step.kind == kLink) problem = "a symbolic link is on the way there";
    if (step.kind == kHide) problem = "it lies in a folder that is hidden";
    if (step.kind != kBind) continue;
    std::error_code error;
    const std::string host =
        Rebase(guest, step.guest, std::filesystem::canonical(step.source, error).string());
    problem = std::filesystem::canonical(host, error) == host
                  ? ""
                  : "it would have to be made in a folder of the host";
  }
  if (problem.empty()) return {};
  return Failure{ErrorCode::kPolicy,
                 EscapeForTerminal(Concat("cannot mount at ", guest, ": ", problem,
                                          ". Choose a path such as /data"))};
}

void MoveAside(jail::Spec& spec) {
  const std::vector<Step> steps = std::exchange(spec.steps, {});
  std::string moved;
  for (Step step : steps) {
    if (ScratchAround(steps, step.guest).empty()) {
      spec.steps.push_back(std::move(step));
      continue;
    }
    const std::string aside = Concat(kAside, step.guest);
    if (step.kind != kHide && !IsBeneath(step.guest, moved)) {
      const std::string& target = step.kind == kLink ? step.source : aside;
      spec.arguments.insert(spec.arguments.end(), {std::string(kLinkFlag), step.guest, target});
      if (step.kind == kLink) continue;
      moved = step.guest;
    }
    step.guest = aside;
    spec.steps.push_back(std::move(step));
  }
}

}  // namespace

Status PlanPlaces(const std::vector<Copy>& copies, jail::Spec& spec, Order& order) {
  for (const Copy& copy : copies) {
    order.volumes.push_back({copy.store, copy.is_file ? "" : copy.guest, copy.write,
                             copy.bytes + spec.disk, copy.names + spec.inodes()});
  }
  // A copy brings all that lies in it.
  std::erase_if(spec.steps, [&](const Step& step) {
    const bool replaced = std::ranges::count(order.volumes, step.guest, &Order::Volume::guest) > 0;
    return replaced || (step.kind != kScratch && VolumeAround(order, step.guest) != nullptr);
  });
  MoveAside(spec);

  std::vector<std::string> prepared;
  for (const Copy& copy : copies) {
    if (copy.is_file) continue;
    const std::string scratch = ScratchAround(spec.steps, copy.guest);
    const Order::Volume* outer = VolumeAround(order, copy.guest);
    if (outer != nullptr && outer->guest.size() > scratch.size()) {
      order.mount_points.push_back(Rebase(copy.guest, outer->guest, outer->store));
    } else if (!scratch.empty() && std::filesystem::path(copy.guest).parent_path() != scratch) {
      order.mount_points.push_back(copy.guest);
      prepared.push_back(scratch);
    } else if (scratch.empty()) {
      STOCKADE_CHECK(CheckMountPoint(spec.steps, copy.guest));
    }
  }
  // Only a volume can be prepared.
  for (const std::string& scratch : prepared) {
    if (std::erase_if(spec.steps, [&](const Step& step) { return step.guest == scratch; }) > 0) {
      order.volumes.push_back({scratch, "", true, spec.disk, spec.inodes()});
    }
  }
  return {};
}

}  // namespace stockade::docker
