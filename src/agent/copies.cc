#include "agent/copies.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <ranges>
#include <system_error>
#include <utility>

#include "agent/folder.h"
#include "base/subtree.h"
#include "base/text.h"

namespace stockade::agent {
namespace {

namespace fs = std::filesystem;
using enum CopyEntry::Kind;

bool IsFolder(const std::string& path) {
  const std::optional<Item> item = Item::At(path);
  return item && item->type == S_IFDIR;
}

std::vector<std::string> NamesIn(Folder folder) {
  std::vector<std::string> names;
  while (const dirent* entry = folder.Next()) names.emplace_back(entry->d_name);
  return names;
}

void RemoveTree(const std::string& path) {
  if (IsFolder(path)) {
    for (const std::string& name : NamesIn({AT_FDCWD, path.c_str()}))
      RemoveTree(Concat(path, '/', name));
  }
  (void)remove(path.c_str());
}

}  // namespace

Status Copies::Configure(const Json& list) {
  if (list.array() == nullptr) return {};
  for (const Json& copy : *list.array()) {
    const bool is_file = copy["file"].IsTrue();
    Place place{std::string(copy["guest"].StringOr("")),
                Concat(copy["store"].StringOr(""), is_file ? "/file" : ""), copy["write"].IsTrue(),
                is_file};
    // In another copy, which may be read-only, the link is made through that one's store.
    if (std::error_code error; is_file && Covers(place.guest)) {
      const fs::path link = StoreOf(place.guest);
      fs::create_directories(link.parent_path(), error);
      fs::create_symlink(place.store, link, error);
    }
    if (is_file && !Link(place)) return ErrnoFailure(ErrorCode::kPolicy, place.guest);
    places_.push_back(std::move(place));
  }
  return {};
}

// Editors replace a file rather than write to it, and so replace its link.
bool Copies::Link(const Place& place) const {
  std::error_code error;
  if (fs::read_symlink(place.guest, error) == place.store) return true;
  if (fs::is_regular_file(place.guest, error) &&
      !fs::copy_file(place.guest, place.store, fs::copy_options::overwrite_existing, error)) {
    return false;
  }
  unlink(place.guest.c_str());
  fs::create_directories(fs::path(place.guest).parent_path(), error);
  return symlink(place.store.c_str(), place.guest.c_str()) == 0;
}

const Copies::Place* Copies::Find(std::string_view path) const {
  for (const Place& place : places_ | std::views::reverse) {
    if (!path.starts_with(place.guest)) continue;
    if (path.size() == place.guest.size() || path[place.guest.size()] == '/') return &place;
  }
  return nullptr;
}

bool Copies::AnyWritable() const { return std::ranges::any_of(places_, &Place::write); }

std::string Copies::StoreOf(std::string_view path) const {
  const Place& place = *Find(path);
  return Concat(place.store, path.substr(place.guest.size()));
}

void Copies::Apply(std::string_view body) {
  for (ByteReader reader(body); reader.ok() && !reader.rest().empty();) {
    const CopyEntry entry = CopyEntry::Read(reader);
    if (Covers(entry.path) && !Make(entry) && failure_.empty()) {
      failure_ = ErrnoFailure(ErrorCode::kInternal, Concat("cannot copy ", entry.path)).message;
    }
  }
}

bool Copies::Make(const CopyEntry& entry) {
  const std::string path(entry.path);
  const std::string stored = StoreOf(path);
  if (entry.kind != kMore) {
    EndFile();
    if (!ReachParent(path, entry.kind != kNothing)) {
      TakeSubtree(agreed_, path);
      return entry.kind == kNothing;
    }
    const bool stays = entry.kind == kFolder && IsFolder(stored);
    if (!stays) Remove(path);
    if (entry.kind == kNothing) return true;
    if (entry.kind == kFolder && !stays && mkdir(stored.c_str(), entry.rights) != 0) return false;
    if (entry.kind == kLink && symlink(std::string(entry.data).c_str(), stored.c_str()) != 0) {
      return false;
    }
    if (entry.kind != kFile) {
      Agree(path);
      return true;
    }
    file_ = Fd(open(stored.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, entry.rights));
    file_path_ = path;
  }
  // Build tools compare these times.
  constexpr uint64_t kSecond = 1'000'000'000;
  const timespec time{static_cast<time_t>(entry.modified / kSecond),
                      static_cast<long>(entry.modified % kSecond)};
  return file_.valid() && WriteAll(file_.get(), entry.data).ok() &&
         futimens(file_.get(), std::array{time, time}.data()) == 0;
}

// No link may be on the way: what was removed through one would pass for the guest's removal.
bool Copies::ReachParent(const std::string& path, bool make) {
  const std::string parent = path.substr(0, path.rfind('/'));
  if (path == Find(path)->guest || parent == reached_) return true;
  if (!ReachParent(parent, make)) return false;
  if (const std::string stored = StoreOf(parent); !IsFolder(stored)) {
    if (!make) return false;
    Remove(parent);
    if (mkdir(stored.c_str(), 0755) != 0) return false;
    Agree(parent);
  }
  reached_ = parent;
  return true;
}

void Copies::Remove(const std::string& path) {
  if ((reached_ + '/').starts_with(path + '/')) reached_.clear();
  RemoveTree(StoreOf(path));
  TakeSubtree(agreed_, path);
}

void Copies::Agree(const std::string& path) {
  if (!Find(path)->write) return;
  const std::string stored = StoreOf(path);
  std::optional<Item> item = Item::At(stored);
  if (!item) return;
  item->on_host = true;
  if (item->type == S_IFREG) item->fingerprint = FingerprintOf(stored);
  newest_ = std::max(newest_, item->changed);
  agreed_[path] = *item;
}

// A program cannot run while it is open for writing.
void Copies::EndFile() {
  if (std::exchange(file_, {}).valid()) Agree(file_path_);
}

std::string Copies::Finish() {
  EndFile();
  reached_.clear();
  AwaitTimeAfter(newest_);
  return std::exchange(failure_, {});
}

Result<CopyIndex> Copies::Scan() {
  CopyIndex found;
  for (const Place& place : places_) {
    if (!place.write) continue;
    if (place.is_file && !Link(place)) return ErrnoFailure(ErrorCode::kInvalid, place.guest);
    STOCKADE_CHECK(Visit(place, place.guest, found));
  }
  AwaitTimeAfter(newest_);
  return found;
}

Status Copies::Visit(const Place& place, const std::string& path, CopyIndex& found) {
  if (Find(path) != &place) return {};  // Another mount lies over it.
  const std::string stored = StoreOf(path);
  const std::optional<Item> item = Item::At(stored);
  if (!item) return errno == ENOENT ? Status() : ErrnoFailure(ErrorCode::kInvalid, path);
  newest_ = std::max(newest_, item->changed);
  found.emplace(path, *item);
  if (item->type != S_IFDIR) return {};
  Folder folder(AT_FDCWD, stored.c_str());
  if (!folder.valid()) return errno == ENOENT ? Status() : ErrnoFailure(ErrorCode::kInvalid, path);
  for (const std::string& name : NamesIn(std::move(folder))) {
    STOCKADE_CHECK(Visit(place, Concat(path, '/', name), found));
  }
  return {};
}

}  // namespace stockade::agent
