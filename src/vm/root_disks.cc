#include "vm/root_disks.h"

#include <glob.h>

#include <algorithm>
#include <limits>
#include <span>
#include <string>
#include <utility>

#include "base/text.h"
#include "environment/view.h"
#include "jail/identity.h"
#include "vm/erofs.h"
#include "vm/link.h"
#include "vm/tree.h"

namespace stockade::vm {
namespace {

using jail::Step;

// Each start looks at this many names in a tree, which covers a small project completely. What only
// installers change gets a glance.
constexpr size_t kBudget = 2000;
constexpr size_t kInstalledBudget = 50;
constexpr size_t kWhole = std::numeric_limits<size_t>::max();

// Beyond that, these tell of what was installed. They are relative to the top of a tree.
constexpr std::string_view kPackageFolders =
    "{{,lib/python*/,local/lib/python*/}{site,dist}-packages,{,local/}lib/node_modules}";
constexpr std::string_view kPackageDatabases =
    "../var/lib/{dpkg/status,rpm/rpmdb.sqlite,pacman/local}";

std::string_view DiskFor(const Step& step, const std::string& cache, const std::string& image) {
  const std::string& guest = step.guest;
  if (guest.rfind('/') == 0 && environment::IsSystemPath(guest)) return kSystemDisk;
  if (IsWithin(guest, environment::kGuestFolder)) return kPackagesDisk;
  // The folders of commands, which change more often than the interpreters that they belong to.
  if (image.empty() && IsWithin(step.source, cache)) return kRuntimeDisk;
  return IsWithin(guest, "/.stockade") || IsWithin(guest, "/etc") ? kRuntimeDisk : kProgramsDisk;
}

std::string StampsOf(const std::string& tree, std::string_view pattern) {
  std::string stamps;
  glob_t found{};
  glob(Concat(tree, '/', pattern).c_str(), GLOB_BRACE, nullptr, &found);
  for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) stamps += StampOf(path);
  globfree(&found);
  return stamps;
}

class Disk {
 public:
  Disk(const Store& store, std::string_view name, bool as_nobody) : store_(store), name_(name) {
    sight_.as_nobody = as_nobody;
  }

  // Gives the tree's path in the VM.
  std::string Add(const Step& tree, const std::vector<Step>& steps) {
    const std::string real = environment::RealPath(tree.source);
    for (const Step& step : steps) {
      if (step.kind != Step::Kind::kHide || !IsWithin(step.guest, tree.guest)) continue;
      sight_.hidden.insert(real + step.guest.substr(tree.guest.size()));
    }
    const std::string disks = environment::RealPath(store_.folder());
    if (IsWithin(disks, real)) sight_.hidden.insert(disks);
    trees_.push_back(real.empty() ? tree.source : real);
    return Concat(kDiskFolder, name_, '/', trees_.size() - 1);
  }

  Result<Entry> Obtain(const std::string& edited) {
    Recipe recipe{.kind = Concat(name_, " disk"),
                  .key = Concat(int{sight_.as_nobody}),
                  .make = [this](const Entry& draft) { return Write(draft); },
                  .proof = [this] { return ScanAll(); }};
    for (const std::string& tree : trees_) {
      std::string witnesses = StampsOf(tree, kPackageFolders);
      if (name_ == kSystemDisk) witnesses += StampsOf(tree, kPackageDatabases);
      const bool installed = !witnesses.empty() || name_ == kSystemDisk || name_ == kPackagesDisk ||
                             IsWithin(tree, "/etc") || tree.ends_with("/site-packages");
      size_t budget = installed ? kInstalledBudget : kBudget;
      if (!edited.empty() && IsWithin(tree, edited)) budget = kWhole;
      STOCKADE_TRY(const Node top, Scan(tree, sight_, budget));
      recipe.stamp += Fingerprint(top) + witnesses;
      recipe.key += Concat('\0', tree);
      recipe.about += Concat(recipe.about.empty() ? "" : ", ", tree);
    }
    for (const std::string& path : sight_.hidden) recipe.key += Concat('\0', '-', path);
    recipe.about = trees_.empty() ? "empty" : Abbreviate(recipe.about, 80);
    return store_.Obtain(recipe);
  }

 private:
  Result<std::string> ScanAll() {
    root_ = {};
    for (const std::string& tree : trees_) {
      STOCKADE_TRY(Node top, Scan(tree, sight_, kWhole));
      top.name = Concat(root_.children.size());
      root_.children.push_back(std::move(top));
    }
    return Fingerprint(root_);
  }

  // The store has asked for the proof before.
  Status Write(const Entry& draft) const {
    STOCKADE_TRY(const Fd file, CreateFile(draft.Path(kDiskFile), name_));
    return WriteErofs(file.get(), root_, store_.context().stop);
  }

  const Store& store_;
  std::string_view name_;
  Sight sight_;
  std::vector<std::string> trees_;
  Node root_;
};

}  // namespace

Result<std::vector<Entry>> ObtainRootDisks(const Store& store, const std::string& image,
                                           std::vector<Step>& steps) {
  STOCKADE_TRY(const jail::Identity identity, jail::Identity::Find(jail::kGuestId));
  const std::string cache = environment::FolderOf(store.folder());
  // An image that was unpacked into the cache never changes. A folder of the user's is read
  // through.
  std::string edited = environment::RealPath(image);
  if (IsWithin(edited, environment::RealPath(cache))) edited.clear();
  std::vector<Entry> entries;
  const std::vector<Step> planned = steps;
  for (const std::string_view name : kRootDisks) {
    Disk disk(store, name, identity.replaces_root());
    for (size_t i = 0; i < steps.size(); ++i) {
      const Step& step = planned[i];
      if (step.kind != Step::Kind::kBind || DiskFor(step, cache, image) != name) continue;
      steps[i].source = disk.Add(step, planned);
    }
    STOCKADE_TRY(entries.emplace_back(), disk.Obtain(edited));
  }
  return entries;
}

}  // namespace stockade::vm
