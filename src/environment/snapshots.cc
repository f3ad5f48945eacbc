#include "environment/snapshots.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include <utility>
#include <vector>

#include "base/text.h"
#include "environment/cache.h"
#include "environment/view.h"
#include "gate/sha256.h"

namespace stockade::environment {
namespace {

constexpr size_t kMostKept = 16;
constexpr std::string_view kFolder = "/.preload";
constexpr std::string_view kFile = "/snapshot";

// Whatever the umask is: the guest may be another user.
Result<off_t> CopyInto(const std::string& folder, const Fd& snapshot) {
  const std::string path = Concat(folder, kFile);
  mkdir(folder.c_str(), 0755);
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  off_t size = 0;
  ssize_t sent = file.valid() ? 1 : -1;
  while (sent > 0) sent = sendfile(file.get(), snapshot.get(), &size, size_t{1} << 30U);
  if (sent < 0 || chmod(folder.c_str(), 0755) != 0 || fchmod(file.get(), 0644) != 0) {
    return ErrnoFailure(ErrorCode::kInternal, Concat("cannot write ", path));
  }
  return size;
}

void RemoveOld() {
  std::vector<Stored> all = kSnapshots.List();
  const std::string boot = BootId();
  for (size_t i = 0; i < all.size(); ++i) {
    if (i + kMostKept < all.size() || all[i].manifest["boot"].StringOr("") != boot) {
      (void)Store::Remove(std::move(all[i]));  // It may be in a cache that we can only read.
    }
  }
}

}  // namespace

std::string BootId() {
  const Result<std::string> id = ReadFile("/proc/sys/kernel/random/boot_id", 100);
  return id.ok() ? Store::IdOf(*id) : "";
}

Result<Stored> KeepSnapshot(const std::string& id, Json manifest, const Fd& snapshot,
                            const Context& context) {
  Result<Stored> kept = kSnapshots.Obtain(id, context, [&](const std::string& folder) -> Status {
    off_t size = 0;
    if (manifest["reason"].is_null()) {
      STOCKADE_TRY(size, CopyInto(folder + "/root", snapshot));
    }
    manifest.Set("size", size);
    manifest.Set("boot", BootId());
    manifest.Set("created", Store::Now());
    return WriteRecord(folder + "/manifest.json", manifest);
  });
  RemoveOld();
  return kept;
}

void AddSnapshot(Environment& view, const Stored& snapshot) {
  if (!snapshot.manifest["reason"].is_null()) return;
  view.binds.push_back({snapshot.folder + "/root", std::string(kFolder)});
  view.snapshot = Concat(kFolder, kFile);
  view.stamp_without_snapshot = std::exchange(view.stamp, Sha256(view.stamp + snapshot.folder));
  AddLease(view, snapshot.lease);
}

}  // namespace stockade::environment
