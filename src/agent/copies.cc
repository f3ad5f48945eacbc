#include "agent/copies.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <ranges>
#include <system_error>
#include <utility>

#include "base/text.h"

namespace stockade::agent {
namespace {

namespace fs = std::filesystem;
using enum CopyEntry::Kind;

bool IsFolder(const std::string& path) {
  struct stat about{};
  return lstat(path.c_str(), &about) == 0 && S_ISDIR(about.st_mode);
}

}  // namespace

Status Copies::Configure(const Json& list) {
  if (list.array() == nullptr) return {};
  for (const Json& copy : *list.array()) {
    const bool is_file = copy["file"].IsTrue();
    const std::string guest(copy["guest"].StringOr(""));
    const std::string store = Concat(copy["store"].StringOr(""), is_file ? "/file" : "");
    if (std::error_code error; is_file && fs::read_symlink(guest, error) != store) {
      const fs::path link = Covers(guest) ? StoreOf(guest) : guest;
      fs::create_directories(link.parent_path(), error);
      fs::create_symlink(store, link, error);
      if (error) return Failure{ErrorCode::kPolicy, Concat(guest, ": ", error.message())};
    }
    places_.push_back({guest, store, copy["write"].IsTrue()});
  }
  TakeChanges();  // The mount points are nobody's change.
  return {};
}

const Copies::Place* Copies::Find(std::string_view path, std::string Place::* side) const {
  for (const Place& place : places_ | std::views::reverse) {
    if (Concat(path, '/').starts_with(place.*side + '/')) return &place;
  }
  return nullptr;
}

std::string Copies::StoreOf(std::string_view path) const {
  const Place& place = *Find(path, &Place::guest);
  return Concat(place.store, path.substr(place.guest.size()));
}

void Copies::Apply(std::string_view body) {
  for (ByteReader reader(body); reader.ok() && !reader.rest().empty();) {
    const CopyEntry entry = CopyEntry::Read(reader);
    if (!Covers(entry.path)) continue;
    const std::string path = StoreOf(entry.path);
    if (!Make(entry, path) && failure_.empty()) {
      failure_ = ErrnoFailure(ErrorCode::kInternal, Concat("cannot copy ", entry.path)).message;
    }
    if (Find(entry.path, &Place::guest)->write) changes_.Accept(path);
  }
  changes_.AwaitNewTime();
}

bool Copies::Make(const CopyEntry& entry, const std::string& path) {
  if (entry.kind == kFolder && IsFolder(path)) return true;
  if (entry.kind != kMore) {
    std::error_code ignored;
    fs::remove_all(path, ignored);
    file_ = Fd();
  }
  if (entry.kind == kNothing) return true;
  if (entry.kind == kFolder) return mkdir(path.c_str(), 0755) == 0;
  if (entry.kind == kLink) return symlink(std::string(entry.data).c_str(), path.c_str()) == 0;
  if (entry.kind != kMore) {
    const mode_t mode = entry.kind == kProgram ? 0755 : 0644;
    file_ = Fd(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  }
  // Build tools compare these times.
  constexpr uint64_t kSecond = 1'000'000'000;
  const timespec time{static_cast<time_t>(entry.modified / kSecond),
                      static_cast<long>(entry.modified % kSecond)};
  return file_.valid() && WriteAll(file_.get(), entry.data).ok() &&
         futimens(file_.get(), std::array{time, time}.data()) == 0;
}

// A program cannot run while it is open for writing, so this also ends the last file.
std::string Copies::TakeFailure() {
  file_ = Fd();
  return std::exchange(failure_, {});
}

std::vector<Change> Copies::TakeChanges() {
  std::vector<std::string> roots;
  for (const Place& place : places_) {
    if (place.write) roots.push_back(place.store);
  }
  if (roots.empty()) return {};
  std::vector<Change> changes;
  for (const auto& [action, stored] : changes_.Take(roots)) {
    const Place* place = Find(stored, &Place::store);
    if (place != nullptr) {
      changes.push_back({action, place->guest + stored.substr(place->store.size())});
    }
  }
  changes_.AwaitNewTime();
  return changes;
}

}  // namespace stockade::agent
