#include "jail/host_trees.h"

#include <linux/mount.h>
#include <sys/stat.h>

#include <map>
#include <utility>

#include "base/sys_jail.h"
#include "base/text.h"
#include "jail/kernel_files.h"

namespace stockade::jail {
namespace {

using Kind = Step::Kind;

bool ShowsHost(const Step& step) {
  return step.kind == Kind::kDevice || step.kind == Kind::kBind || step.kind == Kind::kMount;
}

bool Restrict(const Fd& tree, const Step& step, int id_map = -1) {
  const uint64_t attributes = MOUNT_ATTR_NOSUID | (step.write ? 0 : MOUNT_ATTR_RDONLY) |
                              (step.kind == Kind::kDevice ? 0 : MOUNT_ATTR_NODEV);
  return tree.valid() && sys::RestrictMount(tree.get(), attributes, true, id_map) == 0;
}

bool IsPublic(const struct stat& status) {
  const mode_t needed = S_ISDIR(status.st_mode) ? S_IROTH | S_IXOTH : S_IROTH;
  return (status.st_mode & needed) == needed;
}

Failure CannotMap(const Step& step) {
  Failure failure = Cannot(Concat("give the guest the owner's rights to ", step.source));
  failure.message += Concat(
      ". Root's guests run as nobody, and need an id-mapped mount there, which takes CAP_SYS_ADMIN "
      "and a file system such as ext4, XFS, Btrfs or a recent tmpfs. Run Stockade as the owner",
      step.write ? ", or upload and download the files" : ", or make it readable by all");
  return failure;
}

}  // namespace

Result<HostTrees> TakeTreesAsRoot(const Spec& spec, const Identity& identity) {
  HostTrees trees(spec.steps.size());
  if (!identity.replaces_root()) return trees;

  std::map<std::pair<uid_t, gid_t>, Fd> id_maps;
  for (size_t i = 0; i < trees.size(); ++i) {
    const Step& step = spec.steps[i];
    if (!ShowsHost(step)) continue;
    Fd tree(sys::CopyTree(AT_FDCWD, step.source.c_str()));
    struct stat status{};
    if ((tree.valid() ? fstat(tree.get(), &status) : stat(step.source.c_str(), &status)) != 0) {
      return Cannot(Concat("show ", step.source));
    }
    if (step.kind == Kind::kMount || !IsPublic(status)) {
      Fd& id_map = id_maps[{status.st_uid, status.st_gid}];
      if (tree.valid() && !id_map.valid()) {
        STOCKADE_TRY(id_map, identity.MapOwner(status.st_uid, status.st_gid));
      }
      if (Restrict(tree, step, id_map.get())) {
        trees[i] = std::move(tree);
        continue;
      }
      if (step.write || !IsPublic(status)) return CannotMap(step);
    }
    if (Restrict(tree, step)) trees[i] = std::move(tree);
  }
  return trees;
}

Status TakeOtherTrees(const Spec& spec, HostTrees& trees) {
  for (size_t i = 0; i < trees.size(); ++i) {
    const Step& step = spec.steps[i];
    if (!ShowsHost(step) || trees[i].valid()) continue;
    trees[i] = Fd(sys::CopyTree(AT_FDCWD, step.source.c_str()));
    if (!Restrict(trees[i], step)) return Cannot(Concat("show ", step.source));
  }
  return {};
}

}  // namespace stockade::jail
