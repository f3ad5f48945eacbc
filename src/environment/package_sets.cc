#include "environment/package_sets.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <system_error>
#include <utility>

#include "base/text.h"
#include "environment/cache.h"
#include "environment/view.h"
#include "gate/sha256.h"

namespace stockade::environment {
namespace {

// The number is that of the layout, which install.py decides.
constexpr std::string_view kPart = "packages-1";
constexpr size_t kIdSize = 16;

std::string GuestRoot() { return Concat(kGuestFolder, "/packages"); }

std::string IdOf(const Strings& requirements, const Survey& python) {
  std::string content = python.identity;
  for (const std::string& requirement : requirements) content += Concat('\n', requirement);
  return Sha256(content).substr(0, kIdSize);
}

std::string LinkedFolder(const std::string& link) {
  std::error_code error;
  return Concat(FolderOf(link), '/', std::filesystem::read_symlink(link, error).string());
}

void Sweep(const std::string& store) {
  for (const std::string& name : NamesIn(store)) {
    if (name.find('-') != kIdSize) continue;
    const std::string folder = Concat(store, '/', name);
    const std::string link = Concat(store, '/', name.substr(0, kIdSize));
    if (LinkedFolder(link) == folder) continue;
    // Its builder may have published it just before letting go.
    const Fd lock = LockFolder(folder, LOCK_EX);
    if (lock.valid() && LinkedFolder(link) != folder) RemoveTree(folder);
  }
}

std::optional<PackageSet> Open(const std::string& link) {
  PackageSet set{.link = link, .folder = LinkedFolder(link)};
  set.lease = std::make_shared<const Fd>(LockFolder(set.folder, LOCK_SH));
  if (!set.lease->valid() || !set.IsCurrent()) return std::nullopt;
  set.manifest = ReadRecord(set.folder + "/manifest.json");
  if (set.manifest.is_null()) return std::nullopt;
  return set;
}

// Held by the one who may build a set. It ends with its holder, however that ends.
Result<Fd> AwaitTurn(const std::string& link, const Context& context) {
  const std::string path = link + ".lock";
  for (bool told = false;; told = true) {
    Fd turn(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    struct stat status{};
    if (turn.valid() && flock(turn.get(), LOCK_EX | LOCK_NB) == 0) {
      // The last holder removes the file, and a lock on that one would exclude nobody.
      if (fstat(turn.get(), &status) == 0 && status.st_nlink > 0) return turn;
    } else if (errno != EWOULDBLOCK) {
      return ErrnoFailure(ErrorCode::kTierUnavailable, Concat("cannot lock ", path));
    } else if (!told) {
      ShowProgress("Waiting for another installation of the same packages");
    }
    STOCKADE_CHECK(context.Pause());
  }
}

Result<PackageSet> Build(const std::string& link, const Strings& requirements, const Survey& python,
                         const Context& context) {
  std::string folder;
  Fd lock;
  for (int attempt = 0; !lock.valid(); ++attempt) {  // A sweep may take it before we lock it.
    folder = link + "-XXXXXX";
    if (attempt == 8 || mkdtemp(folder.data()) == nullptr) {
      return ErrnoFailure(ErrorCode::kTierUnavailable, Concat("cannot make ", folder));
    }
    lock = LockFolder(folder, LOCK_SH);
  }

  // Paths in pip's configuration may be relative to the caller's folder.
  Command command{
      .arguments = {python.whole.python, "-E", "-S", "-B", context.scripts + "/install.py", folder,
                    GuestRoot(), python.bare.python, RealPath(".")},
      .patient = true,
      .on_line = ShowProgress};
  command.arguments.insert(command.arguments.end(), requirements.begin(), requirements.end());
  if (const Result<std::string> ran = Run(command, context); !ran.ok()) {
    return Failure{ErrorCode::kTierUnavailable,
                   Concat("cannot install environment.packages: ", ran.failure().message)};
  }

  // The files reach the disk before the link does, so that a power cut leaves no hollow set.
  syncfs(lock.get());
  unlink(link.c_str());  // If there is one, its set is damaged.
  if (symlink(NameIn(folder).c_str(), link.c_str()) != 0) {
    return ErrnoFailure(ErrorCode::kTierUnavailable, Concat("cannot make ", link));
  }
  return PackageSet{link, folder, ReadRecord(folder + "/manifest.json"),
                    std::make_shared<const Fd>(std::move(lock)), true};
}

}  // namespace

bool PackageSet::IsCurrent() const {
  return LinkedFolder(link) == folder && Exists(folder + "/root/pyvenv.cfg");
}

Environment PackageSet::View(const Survey& python) const {
  const Strings modules = StringsOf(manifest["modules"]);
  Environment view = python.bare;
  Merge(view, {.binds = {{folder + "/root", GuestRoot()}},
               .python = GuestRoot() + "/bin/python",
               .path = {GuestRoot() + "/bin"},
               .python_modules = {modules.begin(), modules.end()}});
  view.lease = lease;
  return view;
}

Result<PackageSet> ObtainPackages(const Strings& requirements, const Survey& python,
                                  const Context& context) {
  if (python.whole.python.empty()) {
    return Failure{ErrorCode::kTierUnavailable,
                   "environment.packages needs a Python: put a working python3 on the PATH, or set "
                   "STOCKADE_PYTHON"};
  }
  const std::string id = IdOf(requirements, python);
  for (const std::string& store : ReadableCaches(kPart)) {
    if (std::optional<PackageSet> set = Open(Concat(store, '/', id))) return *std::move(set);
  }

  STOCKADE_TRY(const std::string store, WritableCache(kPart));
  const std::string link = Concat(store, '/', id);
  STOCKADE_TRY(const Fd turn, AwaitTurn(link, context));
  Sweep(store);
  std::optional<PackageSet> found = Open(link);
  Result<PackageSet> set =
      found ? Result<PackageSet>(*std::move(found)) : Build(link, requirements, python, context);
  if (!set.ok()) Sweep(store);
  unlink((link + ".lock").c_str());
  return set;
}

std::vector<PackageSet> ListPackageSets() {
  std::vector<PackageSet> sets;
  for (const std::string& store : ReadableCaches(kPart)) {
    Sweep(store);
    for (const std::string& name : NamesIn(store)) {
      if (name.size() != kIdSize) continue;
      if (std::optional<PackageSet> set = Open(Concat(store, '/', name))) sets.push_back(*set);
    }
  }
  std::ranges::stable_sort(
      sets, {}, [](const PackageSet& set) { return set.manifest["created"].StringOr(""); });
  return sets;
}

Result<bool> RemovePackageSet(PackageSet set) {
  if (unlink(set.link.c_str()) != 0 && errno != ENOENT) {
    return ErrnoFailure(ErrorCode::kInternal, Concat("cannot remove ", set.link));
  }
  set.lease.reset();
  Sweep(FolderOf(set.link));
  return !Exists(set.folder);
}

}  // namespace stockade::environment
