#include "jail/root.h"

#include <linux/mount.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <initializer_list>
#include <utility>

#include "base/sys.h"
#include "base/sys_jail.h"
#include "base/text.h"
#include "jail/kernel_files.h"

namespace stockade::jail {
namespace {

using Kind = Step::Kind;

constexpr uint64_t kPlain = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;
// In the scratch tmpfs, to cover the files that are hidden.
constexpr const char* kUnreadableFile = "unreadable";

Fd NewFileSystem(const char* type, uint64_t attributes,
                 std::initializer_list<std::pair<const char*, std::string>> options) {
  const Fd context(sys::FsOpen(type));
  if (!context.valid()) return {};
  for (const auto& [key, value] : options) {
    if (sys::FsSet(context.get(), key, value.c_str()) != 0) return {};
  }
  if (sys::FsCreate(context.get()) != 0) return {};
  return Fd(sys::FsMount(context.get(), attributes));
}

struct stat StatusOf(int file) {
  struct stat status{};
  fstat(file, &status);
  return status;
}

// A link in a writable mount may be a guest's, and must not steer a mount or a cover elsewhere.
Fd Find(int root, const Step& step, const std::string& path, int flags = 0) {
  const bool trusted = step.kind < Kind::kMount;
  const uint64_t resolve = RESOLVE_IN_ROOT | (trusted ? 0 : RESOLVE_NO_SYMLINKS);
  for (int attempt = 0;; ++attempt) {  // A rename anywhere on the host can disturb the kernel.
    Fd found(sys::OpenAt2(root, path.c_str(), O_PATH | O_CLOEXEC | flags, 0, resolve));
    if (found.valid() || errno != EAGAIN || attempt == 64) return found;
  }
}

std::string NameIn(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::string ParentOf(const std::string& path) {
  return path.substr(0, std::max<size_t>(path.rfind('/'), 1));
}

// An empty folder or file to mount on. It fails if the name is taken.
Fd Make(int parent, const std::string& name, bool folder) {
  if (!folder) return Fd(openat(parent, name.c_str(), O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  return mkdirat(parent, name.c_str(), 0755) == 0 ? OpenFolder(name, parent) : Fd();
}

Failure Unfit(const Step& step, std::string_view reason) {
  return {ErrorCode::kPolicy,
          Concat("cannot mount ", step.source, " at ", step.guest, ": ", reason)};
}

}  // namespace

Result<Root> Root::Build(const Spec& spec, const HostTrees& trees) {
  Root root;
  STOCKADE_CHECK(root.Start(spec));
  for (size_t i = 0; i < spec.steps.size(); ++i) {
    STOCKADE_CHECK(root.Take(spec.steps[i], trees[i].get()));
  }
  const auto seal = [](const Fd& mount) {
    return sys::RestrictMount(mount.get(), MOUNT_ATTR_RDONLY, false) == 0;
  };
  if (!seal(root.root_) || !std::ranges::all_of(root.blanks_, seal)) {
    return Cannot("make the root read-only");
  }
  return root;
}

Status Root::Enter() const {
  // The old root ends up on top of the new one, from where it is dropped.
  if (fchdir(root_.get()) != 0 || sys::PivotRoot(".", ".") != 0 || sys::DetachMount(".") != 0 ||
      chdir("/") != 0) {
    return Cannot("change the root (which is impossible in a chroot, or on an initramfs)");
  }
  return {};
}

Status Root::Start(const Spec& spec) {
  // The kernel refuses this where parts of the host's /proc are covered, as in most containers.
  proc_ = NewFileSystem("proc", kPlain | MOUNT_ATTR_NOEXEC, {});
  root_ = NewFileSystem("tmpfs", kPlain, {{"mode", "755"}});
  if (!root_.valid()) return NamespacesForbidden();
  // To tmpfs, a size of 0 means no limit.
  scratch_ = NewFileSystem(
      "tmpfs", kPlain,
      {{"size", Concat(std::max<uint64_t>(spec.disk, 1))}, {"nr_inodes", Concat(spec.inodes())}});
  if (!scratch_.valid() || mknodat(scratch(), kUnreadableFile, S_IFREG, 0) != 0) {
    return Cannot("make the scratch file system");
  }
  root_device_ = StatusOf(root_.get()).st_dev;
  scratch_device_ = StatusOf(scratch()).st_dev;

  // Mounts can be copied and built on only once they are attached. Any folder will do for that.
  for (const int mount : {scratch(), root_.get()}) {
    if (sys::MoveMount(mount, OpenFolder("/proc").get()) != 0) return Cannot("attach the root");
  }
  return {};
}

Status Root::Take(const Step& step, int tree) {
  switch (step.kind) {
    case Kind::kFile: {
      STOCKADE_TRY(const int parent, ReachParent(step, step.guest));
      const Fd file(openat(parent, NameIn(step.guest).c_str(),
                           O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
      return file.valid() ? WriteAll(file.get(), step.source) : Cannot("make " + step.guest);
    }
    case Kind::kLink: {
      if (Find(root_.get(), step, step.guest, O_NOFOLLOW).valid()) return {};
      STOCKADE_TRY(const int parent, ReachParent(step, step.guest));
      if (symlinkat(step.source.c_str(), parent, NameIn(step.guest).c_str()) == 0) return {};
      return Cannot("make " + step.guest);
    }
    case Kind::kScratch:
      return Attach(step, NewScratchFolder().get());
    case Kind::kProc:
      if (proc_.valid()) return Attach(step, proc());
      STOCKADE_CHECK(Reach(step, step.guest, true));
      return {};
    case Kind::kTerminals:
      return Attach(step, NewFileSystem("devpts", MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC,
                                        {{"ptmxmode", "666"}, {"mode", "620"}, {"max", "64"}})
                              .get());
    case Kind::kDevice:
    case Kind::kBind:
    case Kind::kMount:
      return Attach(step, tree);
    case Kind::kPin:
    case Kind::kFreeze:
    case Kind::kHide:
      return Cover(step);
  }
  return Failure{ErrorCode::kInternal, "the spec has an unknown step"};
}

Fd Root::NewScratchFolder() {
  const std::string name = Concat(++scratch_folders_);
  if (mkdirat(scratch(), name.c_str(), 0755) != 0) return {};
  return Fd(sys::CopyTree(scratch(), name.c_str()));
}

Status Root::Attach(const Step& step, int tree) {
  if (tree < 0) return Cannot("make " + step.guest);
  const bool folder = S_ISDIR(StatusOf(tree).st_mode);
  STOCKADE_TRY(const Fd place, Reach(step, step.guest, folder));
  if ((parent_path_ + '/').starts_with(step.guest + '/')) parent_path_.clear();  // It is covered.
  if (sys::MoveMount(tree, place.get()) == 0) return {};
  const Failure failure = Cannot("mount " + step.guest);
  if (S_ISDIR(StatusOf(place.get()).st_mode) == folder) return failure;
  return Unfit(step, folder ? "a file is in the way" : "a folder is in the way");
}

// The kernel lets nobody move or remove a name that is mounted on.
Status Root::Cover(const Step& step) {
  parent_path_.clear();
  const Fd place = Find(root_.get(), step, step.guest, O_NOFOLLOW);
  if (!place.valid()) {
    if (errno == ENOENT && step.kind == Kind::kHide) return {};
    return Cannot("protect " + step.guest);
  }
  if (step.kind == Kind::kHide && S_ISDIR(StatusOf(place.get()).st_mode)) {
    const Fd& blank = blanks_.emplace_back(NewScratchFolder());
    if (blank.valid() && sys::MoveMount(blank.get(), place.get()) == 0) return {};
    return Cannot("hide " + step.guest);
  }
  const Fd cover(step.kind == Kind::kHide ? sys::CopyTree(scratch(), kUnreadableFile)
                                          : sys::CopyTree(place.get(), ""));
  if (!cover.valid() ||
      sys::RestrictMount(cover.get(), step.kind == Kind::kPin ? 0 : MOUNT_ATTR_RDONLY, true) != 0 ||
      sys::MoveMount(cover.get(), place.get()) != 0) {
    return Cannot("protect " + step.guest);
  }
  return {};
}

// Opens a path in the new root. It makes what is missing, but never on the host.
Result<Fd> Root::Reach(const Step& step, const std::string& path, bool folder) {
  if (path != "/" && ParentOf(path) == parent_path_) {
    if (Fd made = Make(parent_.get(), NameIn(path), folder); made.valid()) return made;
  }
  if (Fd found = Find(root_.get(), step, path); found.valid()) return found;
  if (errno == ELOOP) return Unfit(step, "a symbolic link is on the way there");
  if (errno == ENOTDIR) return Unfit(step, "a file is on the way there");
  if (errno != ENOENT) return Cannot("reach " + path);

  STOCKADE_TRY(const int parent, ReachParent(step, path));
  if (Fd made = Make(parent, NameIn(path), folder); made.valid()) return made;
  return Cannot("make " + path);
}

Result<int> Root::ReachParent(const Step& step, const std::string& path) {
  const std::string wanted = ParentOf(path);
  if (wanted == parent_path_) return parent_.get();
  STOCKADE_TRY(Fd parent, Reach(step, wanted, true));
  if (const dev_t device = StatusOf(parent.get()).st_dev;
      device != root_device_ && device != scratch_device_) {
    return Unfit(step, Concat(path,
                              " would have to be made in a folder of the host. Make it there "
                              "first, or choose another guest path"));
  }
  parent_path_ = wanted;
  parent_ = std::move(parent);
  return parent_.get();
}

}  // namespace stockade::jail
