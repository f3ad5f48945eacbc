#include "image/root_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/sys.h"
#include "base/text.h"

namespace stockade::image {
namespace {

constexpr int kMaxLinks = 40;

}  // namespace

FileKind KindIn(int folder, const std::string& name) {
  struct stat status{};
  if (fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) != 0) {
    return FileKind::kNone;
  }
  if (S_ISDIR(status.st_mode)) return FileKind::kFolder;
  if (S_ISLNK(status.st_mode)) return FileKind::kLink;
  if (!S_ISREG(status.st_mode)) return FileKind::kOther;
  return (status.st_mode & 0111) != 0 ? FileKind::kProgram : FileKind::kFile;
}

std::string TargetIn(int folder, const std::string& name) {
  std::array<char, PATH_MAX> target{};
  const ssize_t size = readlinkat(folder, name.c_str(), target.data(), target.size());
  return {target.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

std::vector<std::string> NamesIn(int folder) {
  std::vector<std::string> names;
  const Fd listed(openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  alignas(dirent64) std::array<char, 16384> buffer{};
  for (ssize_t size = 0; (size = getdents64(listed.get(), buffer.data(), buffer.size())) > 0;) {
    for (ssize_t offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + offset);
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
      offset += entry->d_reclen;
    }
  }
  std::ranges::sort(names);
  return names;
}

Result<RootFolder> RootFolder::Open(const std::string& host_path) {
  Fd folder(open(host_path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder.valid()) return ErrnoFailure(ErrorCode::kInvalid, Concat("cannot open ", host_path));
  return RootFolder(std::move(folder));
}

std::optional<GuestPath> RootFolder::Resolve(std::string_view path) const {
  GuestPath reached;
  std::string rest(path);
  for (int links = 0; !rest.empty();) {
    const std::string name = rest.substr(0, rest.find('/'));
    rest.erase(0, name.size() + 1);
    if (name.empty()) continue;
    Result<GuestPath> next = reached.Resolve(name);
    if (!next.ok()) return std::nullopt;
    const std::string target = TargetIn(OpenResolved(*next, O_PATH | O_NOFOLLOW).get(), "");
    if (target.empty()) {
      reached = *std::move(next);
      continue;
    }
    if (++links > kMaxLinks) return std::nullopt;
    if (target.starts_with('/')) reached = GuestPath();
    rest.insert(0, target + '/');
  }
  return reached;
}

Fd RootFolder::OpenResolved(const GuestPath& path, int flags) const {
  const char* relative = path.is_root() ? "." : path.text().c_str() + 1;
  return Fd(sys::OpenAt2(folder_.get(), relative, flags | O_CLOEXEC, 0,
                         RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS));
}

FileKind RootFolder::KindOf(std::string_view path) const {
  const std::optional<GuestPath> real = Resolve(path);
  return real ? KindIn(OpenResolved(*real, O_PATH).get(), "") : FileKind::kNone;
}

std::vector<std::string> RootFolder::List(std::string_view folder) const {
  const std::optional<GuestPath> real = Resolve(folder);
  return real ? NamesIn(OpenResolved(*real, O_PATH).get()) : std::vector<std::string>();
}

Fd RootFolder::OpenFile(std::string_view path) const {
  // A folder that is used in place may hold devices, and merely opening some of those has effects.
  const FileKind kind = KindOf(path);
  const std::optional<GuestPath> real = Resolve(path);
  if (!real || (kind != FileKind::kFile && kind != FileKind::kProgram)) return {};
  return OpenResolved(*real, O_RDONLY | O_NONBLOCK | O_NOCTTY);
}

std::string RootFolder::Read(std::string_view path, size_t limit) const {
  Result<std::string> text = ReadAll(OpenFile(path).get(), limit, path);
  return text.ok() ? *std::move(text) : std::string();
}

}  // namespace stockade::image
