#include "agent/reconciler.h"

#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <ranges>
#include <utility>
#include <vector>

#include "base/subtree.h"
#include "base/text.h"

namespace stockade::agent {

Task<std::optional<Refusal>> Reconciler::Run() {
  Result<CopyIndex> scanned = copies_.Scan();
  if (!scanned.ok()) co_return Refusal{"nothing was written back: " + scanned.failure().message};
  now_ = *std::move(scanned);
  for (const auto& [path, item] : now_) living_.insert(item.id());
  std::erase_if(agreed_, [this](const auto& old) {
    return !old.second.on_host && !IsInPlace(old.first, old.second);
  });
  for (const auto& [path, item] : agreed_) {
    if (!IsInPlace(path, item) && living_.contains(item.id())) displaced_[item.id()] = path;
  }
  co_await RemoveGone(true);  // These give their quota back.

  for (const auto& [path, item] : now_) {
    const auto old = agreed_.find(path);
    const bool placed = old != agreed_.end() && old->second.id() == item.id();
    if (placed && (item.type != S_IFREG || old->second.changed == item.changed)) continue;
    int error = 0;
    if (!placed) error = co_await Place(path, item);
    if (error == 0) error = co_await Update(path, item);
    if (error == 0) continue;
    Refused(path, error);
    // It is tried again only when it has changed again.
    Item& kept = agreed_.try_emplace(path, item).first->second;
    kept.changed = item.changed;
  }
  co_await RemoveGone(false);
  co_return refusal_;
}

// Clears the way for a new item at `path`, and moves it there if the host has it elsewhere.
Task<int> Reconciler::Place(std::string path, Item item) {
  const auto source = displaced_.find(item.id());
  const bool moved = source != displaced_.end();
  if (const auto found = agreed_.find(path); found != agreed_.end() && found->second.on_host) {
    const Item& old = found->second;
    const bool is_spent = !displaced_.contains(old.id()) && old.type == item.type;
    // A file is replaced in one step, and a folder that was made anew is kept.
    const bool gives_way = is_spent && (item.type == S_IFREG || (item.type == S_IFDIR && !moved));
    if (!gives_way) {
      const std::string aside = AsideOf(path);
      if (const int error = co_await Move(path, aside)) co_return error;
      aside_[aside] = path;
    }
  }
  if (!moved) co_return 0;
  const int error = co_await Move(source->second, path);
  displaced_.erase(source);
  co_return error == ENOENT || error == EXDEV ? 0 : error;  // Then it is copied.
}

// The gate makes no link, pipe or socket, so a new one stays in the copy.
Task<int> Reconciler::Update(std::string path, Item item) {
  const auto found = agreed_.find(path);
  const Item old = found != agreed_.end() ? found->second : Item();
  item.on_host = old.on_host || item.type == S_IFDIR || item.type == S_IFREG;
  item.made_here = !old.on_host || old.made_here;
  int error = 0;
  if (item.type == S_IFDIR && !old.on_host) error = co_await host_.MakeFolder(path, item);
  if (item.type == S_IFREG) {
    const std::string stored = copies_.StoreOf(path);
    item.fingerprint = FingerprintOf(stored);
    const bool same = old.on_host && old.size == item.size && old.fingerprint == item.fingerprint;
    const std::string source = same ? "" : stored;
    const bool replaced = !same && old.on_host && old.id() != item.id();
    if (!same || old.modified != item.modified || (item.rights & ~old.rights & S_IXUSR) != 0) {
      error = co_await host_.Write(path, item, source, replaced);
    }
    if (error == ENOENT && !Item::At(stored)) co_return 0;  // A process has removed it meanwhile.
    if (error == ENOSPC && !old.on_host) {  // The copy needs its room for what the host has.
      co_await host_.Remove(path, false);
      unlink(stored.c_str());
    }
  }
  if (error == 0) agreed_[path] = item;
  co_return error;
}

Task<int> Reconciler::Move(std::string from, std::string to) {
  if (const int error = co_await host_.Rename(from, to)) co_return error;
  MoveSubtree(agreed_, from, to);
  aside_.erase(from);
  const auto follow = [this](const auto& entry) {
    const auto displaced = displaced_.find(entry.second.id());
    if (displaced != displaced_.end()) displaced->second = entry.first;
  };
  if (const auto top = agreed_.find(to); top != agreed_.end()) follow(*top);
  for (auto inner = agreed_.lower_bound(to + '/');
       inner != agreed_.end() && inner->first.starts_with(to + '/'); ++inner) {
    follow(*inner);
    // It may have come to its place with its folder.
    if (IsInPlace(inner->first, inner->second)) displaced_.erase(inner->second.id());
  }
  co_return 0;
}

// After a refusal it removes nothing, since what was refused may be the only other copy.
Task<Status> Reconciler::RemoveGone(bool only_made_here) {
  if (refusal_) {
    for (const auto& [aside, path] : std::exchange(aside_, {})) {
      if (!agreed_.contains(path) || !agreed_[path].on_host) co_await Move(aside, path);
      stale_ += path + '\0';
    }
  }
  std::vector<std::string> gone;
  for (const auto& [path, item] : agreed_) {
    const bool early = item.made_here && item.type == S_IFREG && !living_.contains(item.id());
    if (!now_.contains(path) && (early || !only_made_here)) gone.push_back(path);
  }
  const bool spared = refusal_.has_value();
  for (const std::string& path : gone | std::views::reverse) {
    const Item item = agreed_.extract(path).mapped();
    if (spared) stale_ += path + '\0';
    if (spared || !item.on_host) continue;
    if (const int error = co_await host_.Remove(path, item.type == S_IFDIR)) Refused(path, error);
  }
  co_return Status();
}

bool Reconciler::IsInPlace(const std::string& path, const Item& item) const {
  const auto found = now_.find(path);
  return found != now_.end() && found->second.id() == item.id();
}

std::string Reconciler::AsideOf(const std::string& path) const {
  uint64_t number = 0;
  while (getrandom(&number, sizeof number, 0) < 0 && errno == EINTR) {
  }
  return Concat(path.substr(0, path.rfind('/')), "/.stockade-", number);
}

void Reconciler::Refused(const std::string& path, int error) {
  stale_ += path + '\0';
  if (refusal_) return;
  errno = error;
  const std::string what = Concat("the host did not take the change to ", path);
  refusal_ = {ErrnoFailure(ErrorCode::kInvalid, what).message, error == ENOSPC};
}

}  // namespace stockade::agent
