#include "vm/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <ctime>
#include <map>
#include <random>
#include <utility>

#include "base/text.h"
#include "environment/cache.h"
#include "gate/sha256.h"
#include "jail/kernel_files.h"

namespace stockade::vm {
namespace {

using environment::NamesIn;
using jail::Cannot;

constexpr std::string_view kPart = "microvm";
// Such a folder is of use only to the process that has it locked.
constexpr std::string_view kPassing = ".passing";
constexpr std::string_view kManifest = "manifest.json";
constexpr size_t kDigestSize = 16;
constexpr size_t kMostOfAKind = 12;
constexpr int64_t kLarge = int64_t{256} << 20U;
constexpr time_t kUnusedSeconds = time_t{14} * 24 * 3600;

std::string Digest(std::string_view text) { return Sha256(text).substr(0, kDigestSize); }

std::string PassingName() {
  std::random_device device;
  return Concat(std::uniform_int_distribution<uint64_t>()(device), kPassing);
}

// Folders are renamed, so the one that was opened may no longer be the one with this name.
Entry Hold(const std::string& folder, int kind) {
  Fd lock = environment::LockFolder(folder, kind);
  struct stat held{};
  struct stat named{};
  if (fstat(lock.get(), &held) != 0 || stat(folder.c_str(), &named) != 0 ||
      held.st_ino != named.st_ino) {
    return {};
  }
  return {folder, std::move(lock)};
}

// Without a lock if another process has it.
Result<Entry> Claim(const std::string& folder) {
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) return Cannot("make " + folder);
  return Hold(folder, LOCK_EX);
}

std::string Now() {
  const time_t now = time(nullptr);
  tm parts{};
  std::array<char, 32> text{};
  return {text.data(), strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&now, &parts))};
}

// A crash of the host must not leave half a disk under a good name. Gives the size.
Result<int64_t> Settle(const Entry& draft) {
  int64_t size = 0;
  for (const std::string& name : NamesIn(draft.folder)) {
    const Fd file(open(draft.Path(name).c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status{};
    if (fsync(file.get()) != 0 || fstat(file.get(), &status) != 0) {
      return Cannot("write " + draft.Path(name));
    }
    size += status.st_blocks * 512;
  }
  return size;
}

}  // namespace

std::string Entry::Path(std::string_view name) const { return Concat(folder, '/', name); }

std::string Entry::id() const { return Digest(environment::NameIn(folder)); }

std::string Entry::key() const { return environment::NameIn(folder).substr(0, kDigestSize); }

Result<Store> Store::Open(Options options) {
  Store store;
  store.options_ = std::move(options);
  STOCKADE_TRY(store.folder_, environment::WritableCache(kPart));
  if (chmod(store.folder_.c_str(), 0700) != 0) return Cannot("protect " + store.folder_);
  for (const std::string& name : NamesIn(store.folder_)) {
    if (!name.ends_with(kPassing)) continue;
    const Entry left = Hold(Concat(store.folder_, '/', name), LOCK_EX);
    if (left.lock.valid()) Discard(left);
  }
  return store;
}

std::string Store::FolderFor(const Recipe& recipe) const {
  return Concat(folder_, '/', Digest(recipe.kind + recipe.key), '-', Digest(recipe.stamp));
}

Entry Store::Find(const Recipe& recipe) const { return Hold(FolderFor(recipe), LOCK_SH); }

Result<Entry> Store::Obtain(const Recipe& recipe) const {
  const Entry wanted{FolderFor(recipe)};
  if (options_.thorough && recipe.proof) {
    STOCKADE_TRY(const std::string proof, recipe.proof());
    if (ManifestOf(wanted)["proof"] != Json(Digest(proof))) Discard(wanted);
  }
  for (Entry draft;;) {
    if (Entry found = Find(recipe); found.lock.valid()) {
      if (draft.lock.valid()) Discard(draft);
      futimens(found.lock.get(), nullptr);
      return found;
    }
    if (draft.lock.valid()) {
      MakeRoomFor(recipe);
      return Build(recipe, std::move(draft));
    }
    STOCKADE_TRY(draft, Claim(Concat(folder_, '/', wanted.key(), kPassing)));
    if (!draft.lock.valid()) STOCKADE_CHECK(context().Pause());
  }
}

Result<Entry> Store::Build(const Recipe& recipe, Entry draft) const {
  const std::string name = FolderFor(recipe);
  const auto fill = [&]() -> Status {
    // The process that we waited for may have been killed.
    for (const std::string& left : NamesIn(draft.folder)) environment::RemoveTree(draft.Path(left));
    STOCKADE_TRY(const std::string proof, recipe.proof ? recipe.proof() : std::string());
    STOCKADE_CHECK(recipe.make(draft));
    STOCKADE_TRY(const int64_t size, Settle(draft));
    STOCKADE_CHECK(
        environment::WriteRecord(draft.Path(kManifest), Json::Object{{"kind", recipe.kind},
                                                                     {"about", recipe.about},
                                                                     {"created", Now()},
                                                                     {"size", size},
                                                                     {"proof", Digest(proof)}}));
    if (flock(draft.lock.get(), LOCK_SH) != 0 || rename(draft.folder.c_str(), name.c_str()) != 0) {
      return Cannot("make " + name);
    }
    return {};
  };
  if (options_.progress) options_.progress(Concat("making the ", recipe.kind, ": ", recipe.about));
  if (const Status filled = fill(); !filled.ok()) {
    Discard(draft);
    return filled.failure();
  }
  return Entry{name, std::move(draft.lock), true};
}

void Store::MakeRoomFor(const Recipe& recipe) const {
  const std::string key = Entry{FolderFor(recipe)}.key();
  std::multimap<time_t, Entry, std::greater<>> latest_first;
  for (const std::string& name : NamesIn(folder_)) {
    Entry entry{Concat(folder_, '/', name)};
    struct stat status{};
    if (name.ends_with(kPassing) || stat(entry.folder.c_str(), &status) != 0) continue;
    latest_first.emplace(status.st_mtime, std::move(entry));
  }
  // Counted apart, so that many small ones cannot push out one that took minutes to make.
  std::map<bool, size_t> alike;
  for (const auto& [used, entry] : latest_first) {
    const Json manifest = ManifestOf(entry);
    const bool large = manifest["size"].IntegerOr(0) > kLarge;
    if (entry.key() == key || used + kUnusedSeconds < time(nullptr) ||
        (manifest["kind"] == Json(recipe.kind) && ++alike[large] >= kMostOfAKind)) {
      if (const Entry old = Hold(entry.folder, LOCK_EX); old.lock.valid()) Discard(old);
    }
  }
}

Result<Entry> Store::Borrow() const {
  for (;;) {  // Another process's sweep may come between making and locking.
    STOCKADE_TRY(Entry entry, Claim(Concat(folder_, '/', PassingName())));
    if (entry.lock.valid()) return entry;
    STOCKADE_CHECK(context().Pause());
  }
}

std::vector<Entry> ListEntries() {
  std::vector<Entry> entries;
  for (const std::string& folder : environment::ReadableCaches(kPart)) {
    for (const std::string& name : NamesIn(folder)) {
      if (!name.ends_with(kPassing)) entries.push_back({Concat(folder, '/', name)});
    }
  }
  return entries;
}

Json ManifestOf(const Entry& entry) { return environment::ReadRecord(entry.Path(kManifest)); }

// Renamed first, so that nobody finds half of it.
void Discard(const Entry& entry) {
  const std::string gone = Concat(environment::FolderOf(entry.folder), '/', PassingName());
  if (rename(entry.folder.c_str(), gone.c_str()) == 0) environment::RemoveTree(gone);
}

std::string StampOf(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return "none;";
  return Concat(status.st_size, ' ', status.st_mtim.tv_sec, '.', status.st_mtim.tv_nsec, ';');
}

Result<Fd> CreateFile(const std::string& path, std::string_view bytes) {
  Fd file(open(path.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
  if (!file.valid() || fchmod(file.get(), 0644) != 0 || !WriteAll(file.get(), bytes).ok()) {
    return Cannot("write " + path);
  }
  return file;
}

}  // namespace stockade::vm
