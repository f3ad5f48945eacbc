#include "image/unpacker.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <functional>
#include <optional>
#include <string_view>

#include "base/text.h"
#include "base/units.h"

namespace stockade::image {
namespace {

using Kind = TarEntry::Kind;

constexpr std::string_view kWhiteout = ".wh.";
constexpr std::string_view kOpaque = ".wh..wh..opq";
constexpr size_t kMaxShownName = 200;

Failure Invalid(std::string reason) { return {ErrorCode::kInvalid, std::move(reason)}; }

Failure Cannot(std::string_view what) {
  return ErrnoFailure(ErrorCode::kInternal, Concat("cannot ", what));
}

size_t HashOf(const GuestPath& path) { return std::hash<std::string>()(path.text()); }

GuestPath ParentOf(const GuestPath& path) { return *path.Resolve(".."); }

// An absolute name starts at the image's root, as it does for tar.
Result<GuestPath> PathOf(const std::string& name) {
  if (Concat('/', name, '/').find("/../") != std::string::npos) {
    return Invalid("a name holds \"..\"");
  }
  return GuestPath::Parse('/' + name);
}

Fd OpenFolderIn(int folder, const std::string& name) {
  return Fd(openat(folder, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

// The mode is set apart, since the umask would narrow it.
Result<Fd> MakeFolderIn(int folder, const std::string& name) {
  Fd made = mkdirat(folder, name.c_str(), 0755) == 0 ? OpenFolderIn(folder, name) : Fd();
  if (!made.valid() || fchmod(made.get(), 0755) != 0) return Cannot("make a folder");
  return made;
}

Status RemoveIn(int folder, const std::string& name) {
  if (unlinkat(folder, name.c_str(), 0) == 0 || errno == ENOENT) return {};
  const Fd inner = OpenFolderIn(folder, name);
  for (const std::string& child : NamesIn(inner.get()))
    STOCKADE_CHECK(RemoveIn(inner.get(), child));
  if (unlinkat(folder, name.c_str(), AT_REMOVEDIR) != 0) return Cannot("remove what it replaces");
  return {};
}

}  // namespace

Result<Unpacker> Unpacker::Make(const std::string& folder, Proceed proceed) {
  STOCKADE_CHECK(MakeFolderIn(AT_FDCWD, folder));
  STOCKADE_TRY(RootFolder root, RootFolder::Open(folder));
  return Unpacker(std::move(root), std::move(proceed));
}

Result<TarDigests> Unpacker::AddTarball(int file) { return Add(file, false); }

Result<TarDigests> Unpacker::AddLayer(int file) { return Add(file, true); }

Result<TarDigests> Unpacker::Add(int file, bool layer) {
  in_this_layer_.clear();
  const auto take = [this, layer](const TarEntry& entry) -> Status {
    const Status taken = Take(entry, layer);
    if (taken.ok()) return {};
    const std::string name = EscapeForTerminal(Abbreviate(entry.name, kMaxShownName));
    return Failure{taken.failure().code, Concat("at ", name, ": ", taken.failure().message)};
  };
  return ReadTar(file, take, proceed_);
}

Status Unpacker::Take(const TarEntry& entry, bool layer) {
  STOCKADE_CHECK(Count());
  STOCKADE_TRY(const GuestPath path, PathOf(entry.name));
  if (path.is_root()) return entry.kind == Kind::kFolder ? Status() : Invalid("it is no folder");
  STOCKADE_TRY(const Place place, Reach(path));
  const bool whiteout = layer && place.name.starts_with(kWhiteout);
  for (GuestPath marked = place.path;
       !marked.is_root() && in_this_layer_.insert(HashOf(marked)).second;) {
    marked = ParentOf(marked);
  }
  return whiteout ? WhiteOut(place) : Create(place, entry);
}

Status Unpacker::Create(const Place& place, const TarEntry& entry) {
  const int folder = place.folder.get();
  if (entry.kind == Kind::kHardLink) return CreateHardLink(place, entry);
  if (entry.kind == Kind::kFolder && KindIn(folder, place.name) == FileKind::kFolder) return {};
  // What was there goes first, so that nothing is ever written through it.
  STOCKADE_CHECK(RemoveIn(folder, place.name));
  if (entry.kind == Kind::kFile) return CreateFile(place, entry);
  if (entry.kind == Kind::kFolder) {
    STOCKADE_CHECK(MakeFolderIn(folder, place.name));
  } else if (entry.kind == Kind::kSpecial) {
    dropped_.insert(HashOf(place.path));
  } else if (symlinkat(entry.target.c_str(), folder, place.name.c_str()) != 0) {
    return Cannot("make a link");
  }
  return {};
}

Status Unpacker::CreateFile(const Place& place, const TarEntry& entry) {
  if (entry.size > kMaxBytes - bytes_) {
    return Invalid(Concat("the image is larger than ", FormatSize({kMaxBytes})));
  }
  bytes_ += entry.size;
  const Fd file(openat(place.folder.get(), place.name.c_str(),
                       O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file.valid()) return Cannot("make a file");
  STOCKADE_CHECK(entry.copy_to(file.get()));
  // Python uses bytecode only while its source has the time that it had.
  const std::array times = {entry.modified, entry.modified};
  if (fchmod(file.get(), entry.executable ? 0755 : 0644) != 0 ||
      futimens(file.get(), times.data()) != 0) {
    return Cannot("set its mode and time");
  }
  return {};
}

Status Unpacker::CreateHardLink(const Place& place, const TarEntry& entry) {
  const auto missing = [] { return Invalid("it is a hard link to no file of the image"); };
  STOCKADE_TRY(const GuestPath path, PathOf(entry.target));
  if (path.is_root()) return missing();
  STOCKADE_TRY(const Place target, Reach(path));
  if (target.path == place.path) return {};
  STOCKADE_CHECK(RemoveIn(place.folder.get(), place.name));
  const FileKind kind = KindIn(target.folder.get(), target.name);
  if (kind == FileKind::kNone && dropped_.contains(HashOf(target.path))) return {};
  if (kind == FileKind::kNone || kind == FileKind::kFolder) return missing();
  // Without AT_SYMLINK_FOLLOW, a link to a link is just that.
  if (linkat(target.folder.get(), target.name.c_str(), place.folder.get(), place.name.c_str(), 0) ==
      0) {
    return {};
  }
  return Cannot("make a hard link");
}

Status Unpacker::WhiteOut(const Place& place) {
  const int folder = place.folder.get();
  const GuestPath parent = ParentOf(place.path);
  if (place.name == kOpaque) {
    for (const std::string& name : NamesIn(folder)) STOCKADE_CHECK(Prune(folder, parent, name));
    return {};
  }
  const std::string name = place.name.substr(kWhiteout.size());
  if (name.empty() || name == "." || name == "..") return Invalid("it is a whiteout of no file");
  return Prune(folder, parent, name);
}

// A whiteout hides only what lower layers have, wherever it stands in its own.
Status Unpacker::Prune(int folder, const GuestPath& parent, const std::string& name) {
  STOCKADE_CHECK(proceed_());
  STOCKADE_TRY(const GuestPath path, parent.Resolve(name));
  if (!in_this_layer_.contains(HashOf(path))) return RemoveIn(folder, name);
  const Fd inner = OpenFolderIn(folder, name);
  for (const std::string& child : NamesIn(inner.get())) {
    STOCKADE_CHECK(Prune(inner.get(), path, child));
  }
  return {};
}

Result<Unpacker::Place> Unpacker::Reach(const GuestPath& path) {
  Place place{.name = std::string(path.Name())};
  std::optional<GuestPath> parent = ParentOf(path);
  place.folder = root_.OpenResolved(*parent, O_PATH | O_DIRECTORY);
  // An image may well put a file in /lib, where that is a link to /usr/lib.
  if (!place.folder.valid()) parent = root_.Resolve(parent->text());
  if (!parent) return Invalid("the links on its way lead nowhere");
  if (parent->Names().size() >= kMaxDepth) {
    return Invalid(Concat("it lies more than ", kMaxDepth, " folders deep"));
  }
  STOCKADE_TRY(place.path, parent->Resolve(place.name));
  if (!place.folder.valid()) {
    STOCKADE_TRY(place.folder, MakeFolders(*parent));
  }
  return place;
}

Result<Fd> Unpacker::MakeFolders(const GuestPath& path) {
  if (Fd found = root_.OpenResolved(path, O_PATH | O_DIRECTORY); found.valid()) return found;
  if (errno == ENOTDIR) return Invalid("a file is on its way");
  if (errno != ENOENT || path.is_root()) return Cannot("open its folder");
  STOCKADE_CHECK(Count());
  STOCKADE_TRY(const Fd parent, MakeFolders(ParentOf(path)));
  return MakeFolderIn(parent.get(), std::string(path.Name()));
}

Status Unpacker::Count() {
  if (++entries_ <= kMaxEntries) return {};
  return Invalid(Concat("the image has more than ", kMaxEntries, " entries"));
}

}  // namespace stockade::image
