#include "monitor/detector.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "base/units.h"

namespace stockade {
namespace {

using enum Figure;

// Sustained means: for this long, and in each part of that time.
constexpr Duration kSustained = std::chrono::seconds(2);
constexpr size_t kParts = 5;

constexpr int64_t kTimesUsual = 20;
constexpr int64_t kNeverUnusual = 100'000;

// A kind of progress, of which a storm has less than this much for each of its own events.
struct Progress {
  Figure figure;
  double below;
};

struct Storm {
  std::string_view rule;
  Figure figure;
  std::string_view events;
  int64_t least;  // In all, so that on a slow tier it takes longer to tell.
  double rate;    // In a second.
  std::array<Progress, 3> progress;
  double work_ms = 0;  // So much processor time for each event is progress too, unless it is 0.
};

// One read of a folder gives a thousand names, and a walk may make several calls for each.
constexpr Progress kNoReads = {kReads, 0.0001};
constexpr std::array<Progress, 3> kNoData = {{kNoReads, {kWrites, 0.002}, {kExecs, 0.002}}};

constexpr std::array<Storm, 5> kStorms = {{
    {"monitor.denial_storm",
     kDenials,
     "calls or connections were denied, and hardly any allowed",
     100,
     30,
     {{{kToolCalls, 0.02}, {kRequests, 0.02}, {kConnections, 0.02}}}},
    // To load the smallest program takes about three reads and two opens.
    {"monitor.process_storm",
     kProcessesStarted,
     "processes were started, and did nothing",
     300,
     50,
     {{{kReads, 5}, {kWrites, 0.05}, {kFilesOpened, 5}}},
     5},
    {"monitor.connect_storm", kConnects, "connections were tried, with no data sent or read", 2000,
     500, kNoData},
    {"monitor.failure_storm",
     kFailedCalls,
     "system calls failed, with nothing read or written",
     5000,
     1000,
     {{kNoReads, {kWrites, 0.002}, {kFilesOpened, 0.002}}},
     0.2},
    // Honest programs do check each file of a large project, hence the large number.
    {"monitor.lookup_storm", kLookups, "files were looked up, with nothing read or written",
     300'000, 20'000, kNoData},
}};

double Seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

int64_t Growth(std::span<const Sample> window, Figure figure) {
  return window.back().figures[figure].value - window.front().figures[figure].value;
}

Duration Length(std::span<const Sample> window) { return window.back().time - window.front().time; }

double RateIn(std::span<const Sample> window, Figure figure) {
  return static_cast<double>(Growth(window, figure)) / Seconds(Length(window));
}

// The shortest end of `samples` that is long enough, and in which `figure` grows by `least`.
std::span<const Sample> FindWindow(std::span<const Sample> samples, Figure figure, int64_t least) {
  for (size_t size = 3; size <= samples.size(); ++size) {
    const std::span<const Sample> window = samples.last(size);
    if (Length(window) > kLongestStorm) break;
    if (Length(window) >= kSustained && Growth(window, figure) >= least) return window;
  }
  return {};
}

// Each part has at least one step. A short burst could straddle the border of only two.
bool IsSustained(std::span<const Sample> window, Figure figure, double rate) {
  const size_t steps = window.size() - 1;
  const size_t parts = std::min(steps, kParts);
  for (size_t part = 0; part < parts; ++part) {
    const size_t first = part * steps / parts;
    const size_t last = (part + 1) * steps / parts;
    if (RateIn(window.subspan(first, last - first + 1), figure) <= rate) return false;
  }
  return true;
}

// Behind gVisor or in a VM the calls themselves can take that long, so there it tells nothing.
bool Computes(std::span<const Sample> window, const Storm& storm) {
  const Reading& events = window.back().figures[storm.figure];
  if (storm.work_ms == 0 || (!events.trusted && events.source != Source::kProcfs)) return false;
  return static_cast<double>(Growth(window, kCpu)) >=
         storm.work_ms * static_cast<double>(Growth(window, storm.figure));
}

std::string Rounded(Duration time) {
  return Concat(time / std::chrono::seconds(1), '.', time / std::chrono::milliseconds(100) % 10,
                's');
}

std::optional<Anomaly> CheckCeiling(std::span<const Sample> samples, Rate ceiling) {
  constexpr std::string_view kRule = "monitor.max_syscall_rate";
  const std::span<const Sample> window = FindWindow(samples, kAge, 0);
  if (window.empty()) return std::nullopt;
  if (!window.back().figures[kSyscalls].measured()) {
    return Anomaly{kRule, "its system calls can no longer be counted", kSyscalls};
  }
  if (!IsSustained(window, kSyscalls,
                   static_cast<double>(ceiling.count) / Seconds(ceiling.period))) {
    return std::nullopt;
  }
  const int64_t rate = std::llround(RateIn(window, kSyscalls));
  return Anomaly{kRule,
                 Concat("it made ", rate, " system calls a second for ", Rounded(Length(window)),
                        ", and the ceiling is ", FormatRate(ceiling)),
                 kSyscalls, rate};
}

std::optional<Anomaly> CheckStorm(std::span<const Sample> samples, const Storm& storm) {
  const std::span<const Sample> window = FindWindow(samples, storm.figure, storm.least);
  // That the owner starts another run is progress too.
  if (window.empty() || window.front().runs != window.back().runs) return std::nullopt;
  if (!IsSustained(window, storm.figure, storm.rate) || Computes(window, storm))
    return std::nullopt;
  const int64_t events = Growth(window, storm.figure);
  for (const auto& [figure, below] : storm.progress) {
    // Where progress cannot be seen, it must be assumed.
    if (!window.back().figures[figure].measured() ||
        static_cast<double>(Growth(window, figure)) >= below * static_cast<double>(events)) {
      return std::nullopt;
    }
  }
  return Anomaly{storm.rule,
                 Concat("in ", Rounded(Length(window)), ", ", events, ' ', storm.events),
                 storm.figure, events};
}

}  // namespace

std::string Anomaly::Message() const {
  return Concat(what, " (", rule, "; ",
                usual ? Concat("a run usually makes ", *usual, " system calls")
                      : "no usual number of system calls is known yet",
                ')');
}

Json Anomaly::ToJson() const {
  return Json::Object{{"rule", rule},
                      {"figure", NameOf(figure)},
                      {"measured", measured},
                      {"usual", usual ? Json(*usual) : Json()},
                      {"action", kills ? "kill" : "report"},
                      {"message", Message()}};
}

std::vector<Anomaly> Detect(std::span<const Sample> samples, const MonitorPolicy& policy,
                            std::optional<int64_t> usual) {
  std::vector<Anomaly> found;
  const auto add = [&](std::optional<Anomaly> anomaly) {
    if (!anomaly) return;
    anomaly->usual = usual;
    anomaly->kills = policy.action == MonitorAction::kKill;
    found.push_back(*std::move(anomaly));
  };
  if (policy.max_syscall_rate) add(CheckCeiling(samples, *policy.max_syscall_rate));
  for (const Storm& storm : kStorms) add(CheckStorm(samples, storm));
  return found;
}

std::optional<Anomaly> CompareWithUsual(int64_t syscalls, const MonitorPolicy& policy,
                                        std::optional<int64_t> usual) {
  if (policy.baseline.value == MonitorAction::kOff || !usual ||
      syscalls <= std::max(kNeverUnusual, kTimesUsual * *usual)) {
    return std::nullopt;
  }
  return Anomaly{.rule = "monitor.baseline",
                 .what = Concat("it made ", syscalls, " system calls, far more than usual"),
                 .figure = kSyscalls,
                 .measured = syscalls,
                 .usual = usual,
                 .kills = policy.baseline.value == MonitorAction::kKill};
}

}  // namespace stockade
