#include "cli/vm_parts.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "sandbox/guest_network.h"
#include "tiers/linux/guest_view.h"
#include "vm/kernel.h"
#include "vm/root_disks.h"
#include "vm/store.h"

namespace stockade {
namespace {

using environment::Stored;

Stored PartOf(const vm::Entry& entry) {
  Stored part{.link = entry.id(),
              .folder = entry.folder,
              .manifest = vm::ManifestOf(entry),
              .built = entry.built};
  part.manifest.Set("part", Json(part.manifest["kind"].StringOr("damaged")));
  return part;
}

}  // namespace

Result<std::vector<Stored>> BuildVmParts(const Policy& policy, const Environment& environment,
                                         const std::string& runtime_folder) {
  const std::vector<Copy> no_copies;  // They are on no disk that is kept.
  STOCKADE_TRY(
      std::vector<jail::Step> steps,
      PlanRoot({policy, environment, GuestNetwork::Plan(policy), &no_copies}, runtime_folder));
  STOCKADE_TRY(const vm::Store store,
               vm::Store::Open({.progress = environment::ShowProgress, .thorough = true}));
  STOCKADE_TRY(const vm::Kernel kernel, vm::ObtainKernel(store, runtime_folder + "/stockade-init"));
  STOCKADE_TRY(const std::vector<vm::Entry> disks,
               vm::ObtainRootDisks(store, environment.image_root, steps));
  std::vector<Stored> parts = {PartOf(kernel.image), PartOf(kernel.initramfs)};
  for (const vm::Entry& disk : disks) parts.push_back(PartOf(disk));
  return parts;
}

std::vector<Stored> ListVmParts() {
  std::vector<Stored> parts;
  for (const vm::Entry& entry : vm::ListEntries()) parts.push_back(PartOf(entry));
  std::ranges::stable_sort(parts, {},
                           [](const Stored& part) { return part.manifest["part"].StringOr(""); });
  return parts;
}

bool IsVmPart(const Stored& stored) { return stored.manifest.Find("part") != nullptr; }

Result<bool> RemoveVmPart(Stored stored) {
  const vm::Entry entry{std::move(stored.folder)};
  vm::Discard(entry);
  if (environment::Exists(entry.folder)) {
    return Failure{ErrorCode::kInvalid, Concat("cannot remove ", entry.folder)};
  }
  return true;
}

}  // namespace stockade
