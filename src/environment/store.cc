#include "environment/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <system_error>
#include <utility>

#include "base/text.h"
#include "environment/cache.h"
#include "gate/sha256.h"

namespace stockade::environment {
namespace {

constexpr size_t kIdSize = 16;

std::string LinkedFolder(const std::string& link) {
  std::error_code error;
  return Concat(FolderOf(link), '/', std::filesystem::read_symlink(link, error).string());
}

void Sweep(const std::string& place) {
  for (const std::string& name : NamesIn(place)) {
    if (name.find('-') != kIdSize) continue;
    const std::string folder = Concat(place, '/', name);
    const std::string link = Concat(place, '/', name.substr(0, kIdSize));
    if (LinkedFolder(link) == folder) continue;
    // Its builder may have published it just before letting go.
    const Fd lock = LockFolder(folder, LOCK_EX);
    if (lock.valid() && LinkedFolder(link) != folder) RemoveTree(folder);
  }
}

std::optional<Stored> Open(const Store& store, const std::string& link) {
  Stored stored{.link = link, .folder = LinkedFolder(link)};
  stored.vital = Concat(stored.folder, '/', store.vital);
  stored.lease = std::make_shared<const Fd>(LockFolder(stored.folder, LOCK_SH));
  if (!stored.lease->valid() || !stored.IsCurrent()) return std::nullopt;
  stored.manifest = ReadRecord(stored.folder + "/manifest.json");
  if (stored.manifest.is_null()) return std::nullopt;
  return stored;
}

// Held by the one who may build under an id. It ends with its holder, however that ends.
Result<Fd> AwaitTurn(const Store& store, const std::string& path, const Context& context) {
  for (bool told = false;; told = true) {
    Fd turn(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    struct stat status{};
    if (turn.valid() && flock(turn.get(), LOCK_EX | LOCK_NB) == 0) {
      // The last holder removes the file, and a lock on that one would exclude nobody.
      if (fstat(turn.get(), &status) == 0 && status.st_nlink > 0) return turn;
    } else if (errno != EWOULDBLOCK) {
      return ErrnoFailure(ErrorCode::kTierUnavailable, Concat("cannot lock ", path));
    } else if (!told) {
      ShowProgress(store.waiting);
    }
    STOCKADE_CHECK(context.Pause());
  }
}

// Gives `work` the path of the link, and clears up before and after it.
Status InTurn(const Store& store, const std::string& id, const Context& context,
              const Store::Work& work) {
  STOCKADE_TRY(const std::string place, WritableCache(store.part));
  const std::string link = Concat(place, '/', id);
  const std::string lock = link + ".lock";
  STOCKADE_TRY(const Fd turn, AwaitTurn(store, lock, context));
  Sweep(place);
  Status done = work(link);
  Sweep(place);
  unlink(lock.c_str());
  return done;
}

struct Draft {
  std::string folder;
  Fd lock;
};

Result<Draft> MakeDraft(const std::string& link) {
  Draft draft;
  for (int attempt = 0; !draft.lock.valid(); ++attempt) {  // A sweep may take it before we lock it.
    draft.folder = link + "-XXXXXX";
    if (attempt == 8 || mkdtemp(draft.folder.data()) == nullptr) {
      return ErrnoFailure(ErrorCode::kTierUnavailable, Concat("cannot make ", draft.folder));
    }
    draft.lock = LockFolder(draft.folder, LOCK_SH);
  }
  return draft;
}

Result<Stored> Build(const Store& store, const std::string& link, const Store::Work& fill) {
  STOCKADE_TRY(Draft draft, MakeDraft(link));
  STOCKADE_CHECK(fill(draft.folder));
  // The files reach the disk before the link does, so that a power cut leaves nothing hollow.
  syncfs(draft.lock.get());
  unlink(link.c_str());  // If there is one, its folder is damaged.
  if (symlink(NameIn(draft.folder).c_str(), link.c_str()) != 0) {
    return ErrnoFailure(ErrorCode::kTierUnavailable, Concat("cannot make ", link));
  }
  return Stored{.link = link,
                .folder = draft.folder,
                .vital = Concat(draft.folder, '/', store.vital),
                .manifest = ReadRecord(draft.folder + "/manifest.json"),
                .lease = std::make_shared<const Fd>(std::move(draft.lock)),
                .built = true};
}

}  // namespace

bool Stored::IsCurrent() const { return LinkedFolder(link) == folder && Exists(vital); }

std::string Store::IdOf(std::string_view content) { return Sha256(content).substr(0, kIdSize); }

std::string Store::Now() {
  const time_t now = time(nullptr);
  tm parts{};
  std::array<char, 32> text{};
  (void)strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&now, &parts));
  return text.data();
}

Result<bool> Store::Remove(Stored stored) {
  if (unlink(stored.link.c_str()) != 0 && errno != ENOENT) {
    return ErrnoFailure(ErrorCode::kInternal, Concat("cannot remove ", stored.link));
  }
  stored.lease.reset();
  Sweep(FolderOf(stored.link));
  return !Exists(stored.folder);
}

std::optional<Stored> Store::Find(const std::string& id) const {
  for (const std::string& place : ReadableCaches(part)) {
    if (std::optional<Stored> found = Open(*this, Concat(place, '/', id))) return found;
  }
  return std::nullopt;
}

Result<Stored> Store::Obtain(const std::string& id, const Context& context,
                             const Work& fill) const {
  std::optional<Stored> stored = Find(id);
  if (stored) return *std::move(stored);
  STOCKADE_CHECK(InTurn(*this, id, context, [&](const std::string& link) -> Status {
    stored = Open(*this, link);
    if (stored) return {};
    STOCKADE_TRY(stored, Build(*this, link, fill));
    return {};
  }));
  return *std::move(stored);
}

Status Store::WithScratch(const std::string& id, const Context& context, const Work& work) const {
  return InTurn(*this, id, context, [&work](const std::string& link) -> Status {
    STOCKADE_TRY(const Draft draft, MakeDraft(link));
    return work(draft.folder);
  });
}

std::vector<Stored> Store::List() const {
  std::vector<Stored> all;
  for (const std::string& place : ReadableCaches(part)) {
    Sweep(place);
    for (const std::string& name : NamesIn(place)) {
      if (name.size() != kIdSize) continue;
      if (std::optional<Stored> one = Open(*this, Concat(place, '/', name))) all.push_back(*one);
    }
  }
  std::ranges::stable_sort(all, {},
                           [](const Stored& one) { return one.manifest["created"].StringOr(""); });
  return all;
}

}  // namespace stockade::environment
