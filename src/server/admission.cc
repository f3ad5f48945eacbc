#include "server/admission.h"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <utility>

#include "base/text.h"

namespace stockade::server {
namespace {

constexpr Duration kTick = std::chrono::milliseconds(5);

Instant Now() { return std::chrono::steady_clock::now(); }

Failure Busy(std::string_view why) {
  return {ErrorCode::kBusy, Concat("the server is busy: ", why, "; nothing was run, so try again")};
}

}  // namespace

class Admission::Place final : public Ticket {
 public:
  Place(Admission& admission, Tenant& whose) : tenant(whose), admission_(admission) {}
  ~Place() override { admission_.Leave(*this); }

  std::optional<Status> outcome() const override { return decided; }

  void Decide(Status status) {
    if (!status.ok()) ++tenant.activity.refused_runs;
    decided = std::move(status);
    if (on_outcome) admission_.loop_.Post(lifetime_.Bind(std::move(on_outcome)));
  }

  Tenant& tenant;
  Instant since = Now();
  std::function<bool()> rests;
  std::function<void()> on_outcome;
  std::optional<Status> decided;

 private:
  Admission& admission_;
  Lifetime lifetime_;
};

Admission::Admission(EventLoop& loop, Settings settings)
    : loop_(loop), settings_(std::move(settings)), tick_(loop) {}

Status Admission::CheckOpen() const {
  if (!stopping_) return {};
  return Failure{ErrorCode::kStopping, "the server is stopping, and takes no new work"};
}

std::unique_ptr<Ticket> Admission::Enter(Tenant& tenant, std::function<bool()> rests,
                                         std::function<void()> on_outcome) {
  auto place = std::make_unique<Place>(*this, tenant);
  if (stopping_) {
    place->Decide(CheckOpen());
    return place;
  }
  place->rests = std::move(rests);
  Line& line = lines_[&tenant];
  line.waiting.push_back(place.get());
  Pump();
  if (place->decided) return place;
  if (line.waiting.size() > tenant.quotas.queue) {
    Leave(*place);
    place->Decide(Busy(Concat("this key's queue of ", tenant.quotas.queue, " runs is full")));
  } else {
    place->on_outcome = std::move(on_outcome);
  }
  return place;
}

Task<Result<std::unique_ptr<Ticket>>> Admission::Await(Tenant& tenant,
                                                       std::function<bool()> rests) {
  Signal decided(loop_);
  std::unique_ptr<Ticket> ticket =
      Enter(tenant, std::move(rests), [&decided] { decided.Notify(); });
  while (!ticket->outcome()) co_await decided.Wait();
  const Status outcome = *ticket->outcome();
  STOCKADE_CO_CHECK(outcome);
  co_return std::move(ticket);
}

// The tenant with the fewest runs goes first, so that a flood from one does not starve another.
Admission::Line* Admission::NextLine() {
  const auto rank = [](const Line& line) {
    return std::pair(line.running.size(), line.waiting.front()->since);
  };
  Line* next = nullptr;
  for (auto& [tenant, line] : lines_) {
    if (line.waiting.empty() || line.running.size() >= tenant->quotas.runs) continue;
    if (next == nullptr || rank(line) < rank(*next)) next = &line;
  }
  return next;
}

bool Admission::HasRoomFor(const Line& line) {
  size_t computing = 0;
  size_t tenants = 0;
  for (const auto& [tenant, other] : lines_) {
    const size_t own =
        std::ranges::count_if(other.running, [](Place* one) { return !one->rests(); });
    computing += own;
    tenants += own > 0 ? 1 : 0;
  }
  if (computing < settings_.at_once) return true;
  // A tenant's first run need not wait for the long runs of others.
  if (line.running.empty() && tenants < 2 * settings_.at_once) return true;
  // A run that has just started takes a moment to show in the load.
  if (Now() - last_extra_ < kTick) return false;
  last_extra_ = Now();
  return settings_.cpu_is_idle();
}

void Admission::Pump() {
  Line* line = NextLine();
  for (; line != nullptr && HasRoomFor(*line); line = NextLine()) {
    line->running.splice(line->running.end(), line->waiting, line->waiting.begin());
    line->running.back()->Decide(Status());
  }
  const auto waits = [](const auto& entry) { return !entry.second.waiting.empty(); };
  if (std::ranges::none_of(lines_, waits) || std::exchange(ticking_, true)) return;
  tick_.Set(kTick, [this] {
    ticking_ = false;
    RefuseLate();
    Pump();
  });
}

void Admission::RefuseLate() {
  for (auto& [tenant, line] : lines_) {
    const Duration limit = tenant->quotas.queue_time;
    for (; !line.waiting.empty() && Now() - line.waiting.front()->since > limit;
         line.waiting.pop_front()) {
      line.waiting.front()->Decide(Busy(Concat("this run has waited for ", FormatDuration(limit))));
    }
  }
  std::erase_if(lines_, [](const auto& entry) {
    return entry.second.waiting.empty() && entry.second.running.empty();
  });
}

// A ticket may be given up in the middle of its sandbox's work, so the others move up later.
void Admission::Leave(Place& place) {
  const auto found = lines_.find(&place.tenant);
  if (found == lines_.end()) return;
  Line& line = found->second;
  (place.decided ? line.running : line.waiting).remove(&place);
  if (line.waiting.empty() && line.running.empty()) lines_.erase(found);
  if (!ticking_ || std::exchange(pump_is_posted_, true)) return;
  loop_.Post(lifetime_.Bind([this] {
    pump_is_posted_ = false;
    Pump();
  }));
}

size_t Admission::Running(const Tenant& tenant) const {
  return lines_.contains(&tenant) ? lines_.at(&tenant).running.size() : 0;
}

size_t Admission::Waiting(const Tenant& tenant) const {
  return lines_.contains(&tenant) ? lines_.at(&tenant).waiting.size() : 0;
}

// gVisor's kernel says 0, which cannot be true of a reader.
bool HasIdleCpu(size_t cpus) {
  double average = 0;
  size_t ready = 0;
  std::ifstream("/proc/loadavg") >> average >> average >> average >> ready;
  return ready > 0 && ready <= cpus;
}

}  // namespace stockade::server
