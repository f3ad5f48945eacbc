#include "sandbox/watcher.h"

#include <utility>

namespace stockade {
namespace {

constexpr Duration kIdleInterval = std::chrono::seconds(1);
// A storm that is back within this time has outlived the kill.
constexpr Duration kRelapse = std::chrono::seconds(5);

// Whether the guest has done anything, as opposed to its agent or its runtime.
bool HasMoved(const Figures& now, const Figures& before) {
  const Figures grown = now.Since(before);
  for (auto i = static_cast<size_t>(Figure::kSyscalls); i < kFigureCount; ++i) {
    if (grown[static_cast<Figure>(i)].value != 0) return true;
  }
  return grown[Figure::kCpu].value * 5 > now[Figure::kAge].value - before[Figure::kAge].value;
}

}  // namespace

Watcher::Watcher(Links links) : links_(std::move(links)), timer_(links_.loop) {}

void Watcher::Follow(Seat& seat, Tier tier) {
  seat_ = &seat;
  tier_ = tier;
}

void Watcher::Forget() {
  seat_ = nullptr;
  timer_.Cancel();
  alert_ = false;
  samples_.clear();
  before_run_.reset();
}

HostUsage Watcher::Measure() {
  HostUsage usage = seat_ != nullptr ? seat_->Measure() : HostUsage();
  Figures own = links_.recorder.counts();
  own[Figure::kAge] = {Now() / std::chrono::milliseconds(1), Source::kSupervisor};
  // The gate hears only of some files, so it is the last resort for those.
  const Reading refused = std::exchange(own[Figure::kFilesRefused], {});
  own.FillFrom(usage.figures);
  if (!own[Figure::kFilesRefused].measured()) own[Figure::kFilesRefused] = refused;
  usage.figures = own;
  return usage;
}

HostUsage Watcher::BeginRun(uint32_t run) {
  HostUsage usage = Measure();
  runs_ = run;
  before_run_ = usage.figures;
  flagged_.clear();
  published_ = Now();
  // However quickly runs follow each other, the samples stay few.
  if (std::exchange(last_sample_began_run_, true) && samples_.size() > 1) samples_.pop_back();
  samples_.push_back({Now(), runs_, usage.figures});
  Wake();
  return usage;
}

void Watcher::EndRun(const Figures& used, bool went_well) {
  const MonitorPolicy& policy = links_.profile.policy.monitor;
  const Reading& syscalls = used[Figure::kSyscalls];
  if (syscalls.measured() && policy.baseline.value != MonitorAction::kOff) {
    const std::optional<int64_t> usual = links_.baselines.Usual(links_.profile, tier_);
    if (std::optional<Anomaly> anomaly = CompareWithUsual(syscalls.value, policy, usual)) {
      anomaly->kills = false;  // It is too late for that.
      Flag(*anomaly);
    }
    if (went_well && flagged_.empty())
      links_.baselines.Learn(links_.profile, tier_, syscalls.value);
  }
  before_run_.reset();
}

void Watcher::Wake() {
  if (seat_ != nullptr && !alert_) Schedule(kSampleInterval);
}

void Watcher::Schedule(Duration delay) {
  alert_ = delay == kSampleInterval;
  timer_.Set(delay, [this] { Tick(); });
}

void Watcher::Tick() {
  const Sample now{Now(), runs_, Measure().figures};
  const bool busy =
      before_run_ || samples_.empty() || HasMoved(now.figures, samples_.back().figures);
  std::erase_if(samples_,
                [&now](const Sample& old) { return now.time - old.time > kLongestStorm; });
  samples_.push_back(now);
  last_sample_began_run_ = false;

  if (!busy && tier_ == Tier::kWasm) {  // There nothing outlives a run.
    alert_ = false;
    samples_ = {};
    samples_.shrink_to_fit();
    return;
  }
  Schedule(busy ? kSampleInterval : kIdleInterval);
  if (busy) Publish(now.figures);
  if (seat_ != nullptr) Judge();
}

void Watcher::Publish(const Figures& figures) {
  if (Now() - published_ < links_.profile.policy.monitor.interval - (kSampleInterval / 2)) return;
  published_ = Now();
  Record("sample", Json::Object{{"tier", NameOf(tier_)}, {"figures", figures.ToJson()}});
}

void Watcher::Judge() {
  const MonitorPolicy& policy = links_.profile.policy.monitor;
  const std::optional<int64_t> usual = links_.baselines.Usual(links_.profile, tier_);
  std::vector<Anomaly> found = Detect(samples_, policy, usual);
  if (before_run_ && !flagged_.contains("monitor.baseline")) {
    const int64_t syscalls = samples_.back().figures.Since(*before_run_)[Figure::kSyscalls].value;
    if (auto anomaly = CompareWithUsual(syscalls, policy, usual))
      found.push_back(*std::move(anomaly));
  }
  for (const Anomaly& anomaly : found) {
    Flag(anomaly);
    if (!anomaly.kills) continue;
    strikes_ = Now() - last_strike_ < kRelapse ? strikes_ + 1 : 1;
    last_strike_ = Now();
    samples_.clear();
    return links_.kill(anomaly, strikes_);
  }
}

void Watcher::Flag(const Anomaly& anomaly) {
  if (flagged_.insert(anomaly.rule).second || anomaly.kills) Record("anomaly", anomaly.ToJson());
}

void Watcher::Record(std::string_view event, Json details) {
  if (Json::Object* fields = details.object()) {
    fields->emplace(fields->begin(), "run", before_run_ ? Json(runs_) : Json());
  }
  if (const Status recorded = links_.recorder.Record(event, details); !recorded.ok()) {
    links_.audit_failed(recorded.failure());
  }
}

}  // namespace stockade
