#include "environment/cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

#include "base/text.h"

namespace stockade::environment {
namespace {

constexpr size_t kMaxRecord = size_t{16} << 20U;

struct Place {
  std::string folder;
  bool temporary = false;
};

std::vector<Place> Places() {
  std::vector<Place> places;
  const std::string cache = Variable("XDG_CACHE_HOME");
  const std::string home = Variable("HOME");
  if (cache.starts_with('/')) {
    places.push_back({cache + "/stockade"});
  } else if (home.starts_with('/') && Exists(home)) {
    places.push_back({home + "/.cache/stockade"});
  }
  const std::string temporary = Variable("TMPDIR");
  places.push_back(
      {Concat(temporary.starts_with('/') ? temporary : "/tmp", "/stockade-", geteuid()), true});
  return places;
}

bool IsTrusted(const std::string& folder, bool follow) {
  struct stat status{};
  if (fstatat(AT_FDCWD, folder.c_str(), &status, follow ? 0 : AT_SYMLINK_NOFOLLOW) != 0)
    return false;
  return S_ISDIR(status.st_mode) && (status.st_uid == geteuid() || status.st_uid == 0) &&
         (status.st_mode & S_IWOTH) == 0;
}

bool IsTrusted(const Place& place, const std::string& folder) {
  return IsTrusted(place.folder, !place.temporary) && IsTrusted(folder, true);
}

// Guests run programs and load libraries from it.
bool IsUsable(const std::string& folder) {
  struct statvfs system{};
  return access(folder.c_str(), W_OK) == 0 && statvfs(folder.c_str(), &system) == 0 &&
         (system.f_flag & ST_NOEXEC) == 0;
}

// It makes nothing in another user's folder, where `sudo` with an unchanged HOME would lead it.
void MakeFolders(const std::string& folder) {
  if (folder.empty() || Exists(folder)) return;
  const std::string parent = FolderOf(folder);
  MakeFolders(parent);
  struct stat status{};
  if (stat((parent + '/').c_str(), &status) == 0 &&
      (geteuid() != 0 || status.st_uid == 0 || (status.st_mode & S_ISVTX) != 0)) {
    mkdir(folder.c_str(), 0755);
  }
}

void Make(const Place& place) {
  if (place.temporary) {
    mkdir(place.folder.c_str(), 0700);
  } else {
    MakeFolders(place.folder);
  }
}

}  // namespace

Strings PossibleCaches() {
  Strings folders;
  for (Place& place : Places()) folders.push_back(std::move(place.folder));
  return folders;
}

Strings ReadableCaches(std::string_view part) {
  Strings folders;
  for (const Place& place : Places()) {
    std::string folder = Concat(place.folder, '/', part);
    if (IsTrusted(place, folder)) folders.push_back(std::move(folder));
  }
  return folders;
}

Strings MakeCaches() {
  Strings folders;
  for (Place& place : Places()) {
    Make(place);
    if (IsTrusted(place.folder, !place.temporary)) folders.push_back(std::move(place.folder));
  }
  return folders;
}

Result<std::string> WritableCache(std::string_view part) {
  std::string tried;
  for (const Place& place : Places()) {
    std::string folder = Concat(place.folder, '/', part);
    Make(place);
    if (IsTrusted(place.folder, !place.temporary)) mkdir(folder.c_str(), 0755);
    if (IsTrusted(place, folder) && IsUsable(folder)) return folder;
    tried += Concat(tried.empty() ? "" : " nor ", place.folder);
  }
  return Failure{
      ErrorCode::kTierUnavailable,
      Concat("there is no cache folder that only you can write, and that is not noexec (not ",
             tried, "): set XDG_CACHE_HOME to one")};
}

Fd LockFolder(const std::string& folder, int kind) {
  Fd lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!lock.valid() || flock(lock.get(), kind | LOCK_NB) != 0 || !Exists(folder)) return {};
  return lock;
}

void RemoveTree(const std::string& folder) {
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
}

Json ReadRecord(const std::string& path) {
  const Result<std::string> text = ReadFile(path, kMaxRecord);
  Result<Json> record = text.ok() ? Json::Parse(*text) : text.failure();
  return record.ok() ? *std::move(record) : Json();
}

Status WriteRecord(const std::string& path, const Json& record) {
  std::string draft = path + ".XXXXXX";
  const Fd file(mkostemp(draft.data(), O_CLOEXEC));
  if (file.valid() && WriteAll(file.get(), record.Dump()).ok() &&
      rename(draft.c_str(), path.c_str()) == 0) {
    return {};
  }
  Failure failure = ErrnoFailure(ErrorCode::kInternal, Concat("cannot write ", path));
  if (file.valid()) unlink(draft.c_str());
  return failure;
}

}  // namespace stockade::environment
