#include "tiers/linux/pool.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <string>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "environment/host.h"

namespace stockade {
namespace {

constexpr size_t kLargestSize = 256;
constexpr size_t kMostShelves = 64;

}  // namespace

struct Pool::Shelf {
  explicit Shelf(EventLoop& loop) : idle(loop) {}

  void Limit(size_t count) {
    wanted = count;
    while (spares.size() > wanted) spares.pop_back();
  }

  std::weak_ptr<const Profile> profile;
  std::optional<Language> language;  // The first that its last sandbox ran.
  size_t wanted = 0;
  bool asked_before = false;
  std::list<Spare> spares;  // The oldest first.
  Timer idle;
};

class Pool::Spare final : public Cell::Listener {
 public:
  explicit Spare(Shelf& shelf) : shelf_(shelf) {}

  Status OnMessage(Message message) override {
    if (message.kind == MessageKind::kSample || message.kind == MessageKind::kDropped) return {};
    return Failure{ErrorCode::kProtocol, "a message came before there was a sandbox"};
  }
  void OnReady(const Json& /*controls*/) override {}
  // It is not replaced: the next caller finds out why for itself.
  void OnLost(const Failure& /*why*/) override {
    shelf_.wanted = 0;
    shelf_.spares.remove_if([this](const Spare& spare) { return &spare == this; });
  }

  std::unique_ptr<AgentCell> cell;

 private:
  Shelf& shelf_;
};

Result<Pool::Settings> Pool::Settings::FromVariables(Tier tier) {
  Settings settings;
  std::string name = Concat("STOCKADE_POOL_SIZE_", NameOf(tier));
  std::ranges::transform(name, name.begin(), [](char letter) { return std::toupper(letter); });
  if (environment::Variable(name.c_str()).empty()) name = "STOCKADE_POOL_SIZE";
  const std::string size(Trim(environment::Variable(name.c_str())));
  const auto [end, error] = std::from_chars(size.data(), size.data() + size.size(), settings.size);
  if (!size.empty() && (error != std::errc() || *end != '\0' || settings.size > kLargestSize)) {
    return Failure{ErrorCode::kInvalid,
                   Concat(name, " must be a whole number from 0 to ", kLargestSize)};
  }
  if (const std::string text = environment::Variable("STOCKADE_POOL_IDLE"); !text.empty()) {
    const Result<Duration> idle = ParseDuration(text);
    if (!idle.ok() || *idle <= Duration::zero()) {
      return Failure{ErrorCode::kInvalid, "STOCKADE_POOL_IDLE must be a duration, such as 60s"};
    }
    settings.idle = *idle;
  }
  return settings;
}

Pool::Pool(EventLoop& loop, Settings settings, Make make, IsCurrent is_current)
    : loop_(loop),
      settings_(settings),
      make_(std::move(make)),
      is_current_(std::move(is_current)),
      refill_(loop) {}

Pool::~Pool() = default;

std::unique_ptr<AgentCell> Pool::Take(const std::shared_ptr<const Profile>& profile,
                                      const std::shared_ptr<const MountTable>& mounts,
                                      Cell::Listener& listener) {
  // A mount must show what is at its path now, so it is never made ahead.
  if (settings_.size == 0 || !profile->policy.mounts.empty()) {
    return make_({profile, mounts}, listener);
  }
  const std::shared_ptr<Shelf> shelf = ShelfFor(profile);
  shelf->spares.remove_if([&](const Spare& spare) {
    const Environment* environment = spare.cell->environment();
    return environment != nullptr && !is_current_(profile->policy, *environment);
  });
  // Each caller but the first that has to wait makes the shelf one longer.
  const bool waits = shelf->spares.empty() || !shelf->spares.front().cell->ready();
  if (std::exchange(shelf->asked_before, true) && waits) ++shelf->wanted;
  shelf->idle.Set(settings_.idle, [this, &idle = *shelf] { Shrink(idle); });
  if (!std::exchange(refill_is_set_, true)) refill_.Set(settings_.delay, [this] { Refill(); });

  std::unique_ptr<AgentCell> cell;
  if (shelf->spares.empty()) {
    cell = make_({profile, mounts}, listener);
  } else {
    cell = std::move(shelf->spares.front().cell);
    shelf->spares.pop_front();
    cell->HandTo(listener);
  }
  cell->OnFirstUse([weak = std::weak_ptr(shelf)](Language language) {
    if (const auto alive = weak.lock()) alive->language = language;
  });
  return cell;
}

std::shared_ptr<Pool::Shelf> Pool::ShelfFor(const std::shared_ptr<const Profile>& profile) {
  const auto found =
      std::ranges::find(shelves_, profile, [](const auto& shelf) { return shelf->profile.lock(); });
  if (found != shelves_.end()) {
    shelves_.splice(shelves_.begin(), shelves_, found);
  } else {
    shelves_.emplace_front(std::make_shared<Shelf>(loop_))->profile = profile;
    if (shelves_.size() > kMostShelves) shelves_.pop_back();
  }
  return shelves_.front();
}

// The profiles that were used last have the first claim on the room.
void Pool::Refill() {
  refill_is_set_ = false;
  size_t room = settings_.size;
  for (const std::shared_ptr<Shelf>& shelf : shelves_) {
    shelf->Limit(std::min(room, shelf->wanted));
    room -= shelf->wanted;
    const std::shared_ptr<const Profile> profile = shelf->profile.lock();
    while (profile && shelf->spares.size() < shelf->wanted) {
      Spare& spare = shelf->spares.emplace_back(*shelf);
      spare.cell = make_({.profile = profile, .warm = shelf->language}, spare);
    }
  }
}

void Pool::Shrink(Shelf& shelf) {
  shelf.Limit(shelf.wanted / 2);
  shelf.asked_before = shelf.wanted > 0;
  if (shelf.wanted > 0) shelf.idle.Set(settings_.idle, [this, &shelf] { Shrink(shelf); });
}

}  // namespace stockade
