// Samples one sandbox, records what it sees, and asks the detector what that means.
#ifndef STOCKADE_SANDBOX_WATCHER_H_
#define STOCKADE_SANDBOX_WATCHER_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "base/event_loop.h"
#include "base/figures.h"
#include "gate/recorder.h"
#include "monitor/detector.h"
#include "sandbox/baselines.h"
#include "sandbox/launcher.h"
#include "sandbox/profile.h"
#include "sandbox/seat.h"

namespace stockade {

class Watcher {
 public:
  struct Links {
    EventLoop& loop;
    const Profile& profile;
    Recorder& recorder;
    Baselines& baselines;
    // `strikes` is 1, or more if the kills just before this one have not ended it.
    std::function<void(const Anomaly&, int strikes)> kill;
    std::function<void(const Failure&)> audit_failed;
  };

  explicit Watcher(Links links);

  // `seat` must be ready, and last until Forget.
  void Follow(Seat& seat, Tier tier);
  void Forget();

  // The cell's figures count from its start, and the gate's from the sandbox's.
  HostUsage Measure();

  HostUsage BeginRun(uint32_t run);
  // `used` is what the run has added. Only runs that went well are learned from.
  void EndRun(const Figures& used, bool went_well);
  // For when a process has been started outside a run.
  void Wake();

 private:
  Duration Now() const { return std::chrono::steady_clock::now() - born_; }
  void Schedule(Duration delay);
  void Tick();
  void Publish(const Figures& figures);
  void Judge();
  void Flag(const Anomaly& anomaly);
  void Record(std::string_view event, Json details);

  Links links_;
  Instant born_ = std::chrono::steady_clock::now();
  Seat* seat_ = nullptr;
  Tier tier_{};
  Timer timer_;
  bool alert_ = false;  // The next sample comes after kSampleInterval.

  std::vector<Sample> samples_;
  bool last_sample_began_run_ = false;
  Duration published_{};

  uint32_t runs_ = 0;
  std::optional<Figures> before_run_;   // Null between runs.
  std::set<std::string_view> flagged_;  // The rules that were reported since the last run began.
  int strikes_ = 0;
  Duration last_strike_{};
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_WATCHER_H_
