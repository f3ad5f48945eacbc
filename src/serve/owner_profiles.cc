#include "serve/owner_profiles.h"

#include <algorithm>
#include <chrono>
#include <optional>

#include "policy/network.h"

namespace stockade {
namespace {

constexpr size_t kMaxProfiles = 32;
constexpr int kMaxWithIdleServers = 4;
// It lets a series of short sandboxes share one start.
constexpr Duration kIdleServerTime = std::chrono::seconds(2);

}  // namespace

struct OwnerProfiles::Entry {
  bool HasServers() const { return made && made->ok() && (*made)->sources != nullptr; }
  bool HasIdleServers() const { return HasServers() && (*made)->sources.use_count() == 1; }

  std::string text;
  std::shared_ptr<const NetworkPolicy> network;  // With the secrets that it was made from.
  bool reads_files = false;
  std::optional<Result<Equipment>> made;  // Nothing while its servers start.
  std::optional<Task<Status>> making;
  int waiters = 0;
};

Result<Json> ParseAsPolicy(std::string_view text) {
  Result<Json> parsed = Json::Parse(text);
  if (!parsed.ok()) return Failure{ErrorCode::kPolicy, parsed.failure().message};
  return parsed;
}

Task<Result<Equipment>> OwnerProfiles::Find(std::string text) {
  STOCKADE_CO_TRY(const std::shared_ptr<Entry> entry, EntryFor(std::move(text)));
  // Servers that nobody waits for any more stop starting, and a failure is not remembered.
  ++entry->waiters;
  const std::shared_ptr<void> waiting(nullptr, [this, &entry](void* /*none*/) {
    if (--entry->waiters == 0 && !(entry->made && entry->made->ok())) known_.remove(entry);
  });
  while (!entry->made) co_await made_.Wait();
  co_return *entry->made;
}

Result<std::shared_ptr<OwnerProfiles::Entry>> OwnerProfiles::EntryFor(std::string text) {
  const auto found = std::ranges::find(known_, text, &Entry::text);
  if (found != known_.end()) {
    known_.splice(known_.begin(), known_, found);
    if (!(*found)->reads_files) return *found;
  }
  STOCKADE_TRY(Json wanted, ParseAsPolicy(text));
  STOCKADE_TRY(Policy policy, read_(wanted));
  if (found != known_.end()) {
    if (!policy.network || policy.network->secrets == (*found)->network->secrets) return *found;
    known_.erase(found);
  }
  if (!wanted["tier"].is_null()) STOCKADE_CHECK(ParseTier(wanted["tier"].StringOr("")));
  const bool reads_files = secrets_ == Secrets::kMayChange && !policy.secret_files.empty();
  auto entry = std::make_shared<Entry>(Entry{std::move(text), policy.network, reads_files});
  if (std::ranges::count_if(known_, &Entry::HasIdleServers) >= kMaxWithIdleServers)
    known_.remove_if(std::mem_fn(&Entry::HasIdleServers));
  known_.push_front(entry);
  entry->making.emplace(Make(*entry, std::move(policy), std::move(wanted))).Start([] {});
  if (known_.size() > kMaxProfiles) known_.pop_back();
  return entry;
}

Task<Status> OwnerProfiles::Make(Entry& entry, Policy policy, Json wanted) {
  const std::string tier(wanted["tier"].StringOr(""));
  entry.made =
      co_await Equipment::Make(loop_, supervisor_, std::move(policy), wanted["tools"], tier);
  made_.NotifyAll();
  StopIdleServersSoon();  // Those that waited may have left.
  co_return Status();
}

Task<Result<std::shared_ptr<Sandbox>>> OwnerProfiles::Open(Equipment equipment, Owner owner,
                                                           std::shared_ptr<Sandbox> parent) {
  const std::shared_ptr<std::unique_ptr<Sandbox>> held(new std::unique_ptr<Sandbox>(),
                                                       [this](const auto* sandbox) {
                                                         in_use_.erase(sandbox->get());
                                                         delete sandbox;
                                                         StopIdleServersSoon();
                                                       });
  const auto find = [weak = std::weak_ptr(held)] {
    return weak.expired() ? nullptr : weak.lock()->get();
  };
  auto opening = Awaiting<Status>([&](const std::function<void(Status)>& done) {
    auto made = supervisor_.Open(equipment.profile, equipment.Serve(std::move(owner), find), done,
                                 parent.get());
    if (!made.ok()) return Deliver(loop_, done, made.failure());
    *held = *std::move(made);
    in_use_.emplace(held->get(), equipment);
  });
  STOCKADE_CO_CHECK(co_await opening);
  co_return std::shared_ptr<Sandbox>(held, held->get());
}

void OwnerProfiles::ForgetThoseWithSecrets() {
  known_.remove_if([](const auto& entry) { return entry->network != nullptr; });
}

void OwnerProfiles::StopIdleServersSoon() {
  if (std::ranges::none_of(known_, &Entry::HasServers) || std::exchange(sweep_is_set_, true))
    return;
  sweep_.Set(kIdleServerTime, [this] {
    sweep_is_set_ = false;
    known_.remove_if(std::mem_fn(&Entry::HasIdleServers));
  });
}

}  // namespace stockade
