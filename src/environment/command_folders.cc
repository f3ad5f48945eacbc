#include "environment/command_folders.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <utility>

#include "base/fd.h"
#include "base/text.h"
#include "environment/cache.h"
#include "environment/view.h"
#include "gate/sha256.h"

namespace stockade::environment {
namespace {

constexpr std::string_view kPart = "commands";
constexpr size_t kMaxCopy = size_t{256} << 10U;
constexpr size_t kWorthwhile = 4;

struct Contents {
  std::vector<Environment::Bind> copied;
  std::vector<Environment::Bind> mounted;  // On an empty file.
  std::vector<Environment::Link> links;
  std::string fingerprint;
};

std::map<std::string, Contents> ByFolder(const Environment& view) {
  std::map<std::string, Contents> folders;
  for (const Environment::Bind& bind : view.binds) {
    const std::string folder = FolderOf(bind.guest);
    struct stat status{};
    if (NameIn(folder) != "bin" || stat(bind.host.c_str(), &status) != 0) continue;
    Contents& contents = folders[folder];
    const bool small = std::cmp_less_equal(status.st_size, kMaxCopy);
    (small ? contents.copied : contents.mounted).push_back(bind);
    contents.fingerprint += Concat(bind.guest, '\0', status.st_ino, ' ', status.st_ctim.tv_sec, ' ',
                                   status.st_ctim.tv_nsec, '\0');
  }
  for (const Environment::Link& link : view.links) {
    const auto found = folders.find(FolderOf(link.guest));
    if (found == folders.end()) continue;
    found->second.links.push_back(link);
    found->second.fingerprint += Concat(link.guest, '\0', link.target, '\0');
  }
  return folders;
}

bool Fill(int folder, const Contents& contents) {
  const auto make = [folder](const std::string& guest, std::string_view text) {
    const Fd file(
        openat(folder, NameIn(guest).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0));
    return file.valid() && WriteAll(file.get(), text).ok() && fchmod(file.get(), 0755) == 0;
  };
  const auto copy = [&make](const Environment::Bind& bind) {
    const Result<std::string> text = ReadFile(bind.host, kMaxCopy);
    return text.ok() && make(bind.guest, *text);
  };
  const auto reserve = [&make](const Environment::Bind& bind) { return make(bind.guest, ""); };
  const auto link = [folder](const Environment::Link& one) {
    return symlinkat(one.target.c_str(), folder, NameIn(one.guest).c_str()) == 0;
  };
  return std::ranges::all_of(contents.copied, copy) &&
         std::ranges::all_of(contents.mounted, reserve) &&
         std::ranges::all_of(contents.links, link) && fchmod(folder, 0755) == 0;
}

// A shared lock on the finished folder at `path`; invalid if it cannot be had.
Fd Obtain(const std::string& path, const std::string& family, const Contents& contents) {
  if (Fd lock = LockFolder(path, LOCK_SH); lock.valid()) return lock;

  // Copies of what this folder held before. They lose their name first, and so are never seen half.
  const std::string store = FolderOf(path);
  for (const std::string& name : NamesIn(store)) {
    const std::string old = Concat(store, '/', name);
    if (!name.starts_with(family) || old == path) continue;
    const Fd lock = LockFolder(old, LOCK_EX);
    if (lock.valid() && rename(old.c_str(), (old + '~').c_str()) == 0) RemoveTree(old + '~');
  }

  std::string draft = path + ".XXXXXX";
  if (mkdtemp(draft.data()) == nullptr) return {};
  Fd lock = LockFolder(draft, LOCK_SH);
  if (lock.valid() && Fill(lock.get(), contents) && rename(draft.c_str(), path.c_str()) == 0) {
    return lock;
  }
  RemoveTree(draft);
  return LockFolder(path, LOCK_SH);  // Another process may have been quicker.
}

}  // namespace

Strings GatherCommands(Environment& view) {
  Strings made;
  for (const auto& entry : ByFolder(view)) {
    const std::string& folder = entry.first;
    const Contents& contents = entry.second;
    if (contents.copied.size() < kWorthwhile) continue;
    const Result<std::string> store = WritableCache(kPart);
    if (!store.ok()) break;
    const std::string family = Sha256(folder).substr(0, 16);
    const std::string path =
        Concat(*store, '/', family, Sha256(contents.fingerprint).substr(0, 16));
    Fd lock = Obtain(path, family, contents);
    if (!lock.valid()) continue;

    const auto inside = [&folder](const auto& one) { return FolderOf(one.guest) == folder; };
    std::erase_if(view.binds, inside);
    std::erase_if(view.links, inside);
    view.binds.push_back({path, folder});
    view.binds.insert(view.binds.end(), contents.mounted.begin(), contents.mounted.end());
    AddLease(view, std::make_shared<const Fd>(std::move(lock)));
    made.push_back(path);
  }
  return made;
}

}  // namespace stockade::environment
