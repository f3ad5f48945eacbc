// Each limit is tried in a sandbox of its own, just inside its edge and just beyond it.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "selftest/checks.h"
#include "selftest/prober.h"

namespace stockade::selftest {
namespace {

using std::chrono::milliseconds;

// A larger limit is tried at these values, so that a probe which meets no limit does no harm.
constexpr Duration kMostTime = milliseconds(2000);
constexpr ByteSize kMostMemory = Mebibytes(256);
constexpr double kMostCpus = 0.25;  // Well below what one thread takes, even on a busy machine.
constexpr int64_t kMostProcesses = 32;
constexpr ByteSize kMostDisk = Mebibytes(64);
constexpr ByteSize kMostOutput = Mebibytes(16);

constexpr Duration kLeastTime = milliseconds(250);
constexpr double kLeastCpus = 0.1;
constexpr ByteSize kLeastDisk{64 << 10};

// What the Linux tiers add to a limit for the agent and the interpreter, and a little more memory.
constexpr ByteSize kOwnMemory = Mebibytes(40);
constexpr int64_t kOwnProcesses = 16;

std::string Show(Duration time) { return FormatDuration(time); }
std::string Show(ByteSize size) { return FormatSize(size); }
std::string Show(int64_t count) { return Concat(count); }
std::string Show(double cpus) { return Json(std::round(cpus * 1000) / 1000).Dump(); }

template <typename T>
Result<Prober> OpenWith(const Subject& subject, Setting<T> Limits::* key, Setting<T> limit) {
  Policy policy = subject.Bare();
  policy.limits.*key = limit;
  return Prober::Open(subject, std::move(policy));
}

Result<Judgement> TryTimeout(const Subject& subject, Setting<Duration> limit) {
  if (limit.value < kLeastTime) return Skip("it is too short to tell from this machine's delays");
  const auto edge = std::chrono::duration_cast<milliseconds>(limit.value);
  const milliseconds inside = edge * 3 / 4;
  const milliseconds beyond = edge + std::max(edge / 2, milliseconds(500));
  limit.stated = false;  // So that the run which loads the probes may ask for more.
  for (int tries = 0; tries < 3; ++tries) {
    STOCKADE_TRY(Prober prober, OpenWith(subject, &Limits::timeout, limit));
    STOCKADE_TRY(const RunReport twin, prober.Run("sleep", {inside.count()}));
    const bool was_delayed = twin.usage.wall_ms >= static_cast<double>(edge.count());
    if (twin.status == RunStatus::kTimeout && was_delayed) continue;
    if (twin.status != RunStatus::kOk) {
      return Fail(Concat("the twin, a run of ", Show(inside), ", ended as ", DescribeEnding(twin)));
    }
    STOCKADE_TRY(const RunReport report, prober.Run("sleep", {beyond.count()}));
    if (report.status != RunStatus::kTimeout) {
      return Fail(Concat("a run of ", Show(beyond), " ended as ", DescribeEnding(report)));
    }
    return Pass(Concat("a run of ", Show(inside), " ends; one of ", Show(beyond), " is stopped"));
  }
  return Skip(Concat("the machine is too busy to end a run of ", Show(inside), " in time"));
}

// For a probe that takes an amount, and that the limit called `key` must end.
Result<Judgement> TryAmounts(std::string_view key, ByteSize inside, ByteSize beyond,
                             const std::function<Result<RunReport>(ByteSize)>& take) {
  STOCKADE_TRY(const RunReport twin, take(inside));
  if (twin.status != RunStatus::kOk || twin.value.Dump() != "true") {
    return Fail(Concat("the twin, taking ", Show(inside), ", ended as ", DescribeEnding(twin)));
  }
  STOCKADE_TRY(const RunReport report, take(beyond));
  if (report.status != RunStatus::kLimit || !report.error ||
      report.error->message.find(key) == std::string::npos) {
    return Fail(Concat("taking ", Show(beyond), " ended as ", DescribeEnding(report)));
  }
  return Pass(Concat(Show(inside), " is given; ", Show(beyond), " is not"));
}

Result<Judgement> TryMemory(const Subject& subject, Setting<ByteSize> limit) {
  const uint64_t eighth = limit.value.bytes / 8;
  STOCKADE_TRY(Prober prober, OpenWith(subject, &Limits::memory, limit));
  return TryAmounts("limits.memory", {7 * eighth}, {(9 * eighth) + kOwnMemory.bytes},
                    [&](ByteSize size) {
                      const int wait_ms = size > limit.value ? 1500 : 250;
                      return prober.Run("hold_memory", {size.bytes, wait_ms});
                    });
}

Result<Judgement> TryDisk(const Subject& subject, Setting<ByteSize> limit) {
  if (limit.value < kLeastDisk) return Skip("it leaves no room for an allowed twin");
  const uint64_t eighth = limit.value.bytes / 8;
  STOCKADE_TRY(Prober prober, OpenWith(subject, &Limits::disk, limit));
  return TryAmounts("limits.disk", {7 * eighth}, {9 * eighth},
                    [&prober](ByteSize size) { return prober.Run("fill_disk", {size.bytes}); });
}

// The share of a CPU that a busy thread gets.
Result<double> MeasureShare(Prober& prober, int time_ms) {
  STOCKADE_TRY(const RunReport report, prober.Run("compute", {time_ms}));
  STOCKADE_CHECK(CheckEndedWell(report));
  return report.usage.cpu_ms / report.usage.wall_ms;
}

// A busy machine looks like a limit. So the same probe must get most of a CPU where it may have
// one, both before and after.
Result<Judgement> TryCpus(const Subject& subject, Setting<double> limit) {
  if (limit.value < kLeastCpus) return Skip("an interpreter starts too slowly on so little");
  Result<Prober> limited = OpenWith(subject, &Limits::cpus, {limit.value, true});
  if (!limited.ok()) {
    if (limit.stated || limited.failure().code != ErrorCode::kTierUnavailable) {
      return limited.failure();
    }
    return Skip("this host has no quota for it: see `stockade doctor`");
  }
  STOCKADE_TRY(Prober twin, OpenWith(subject, &Limits::cpus, {1.0, true}));
  STOCKADE_TRY(const double before, MeasureShare(twin, 250));
  STOCKADE_TRY(const double share, MeasureShare(*limited, 1000));
  STOCKADE_TRY(const double after, MeasureShare(twin, 250));

  const double twin_share = std::min(before, after);
  const std::string seen = Concat("a busy thread gets ", Show(share), " of a CPU, and ",
                                  Show(twin_share), " with a limit of 1");
  if (share > limit.value * 1.4) return Fail(seen);
  if (share < limit.value / 2 || twin_share < 0.6) return Skip("the machine is too busy: " + seen);
  return Pass(seen);
}

Result<Judgement> TryProcesses(const Subject& subject, Setting<int64_t> limit) {
  const int64_t beyond = limit.value + kOwnProcesses + 1;
  STOCKADE_TRY(Prober prober, OpenWith(subject, &Limits::processes, limit));
  STOCKADE_TRY(const Json answer, prober.Ask("count_children", {beyond}));
  const int64_t count = answer.IntegerOr(0);
  if (count < limit.value) return Fail(Concat("only ", count, " processes started"));
  if (count >= beyond) return Fail(Concat(count, " processes started, and none was refused"));
  return Pass(Concat(count, " start, with the runner's spare ones; the next is refused"));
}

Result<Judgement> TryOutput(const Subject& subject, Setting<ByteSize> limit) {
  STOCKADE_TRY(Prober prober, OpenWith(subject, &Limits::output, limit));
  for (const size_t extra : {0U, 1U}) {
    const size_t size = limit.value.bytes + extra;
    STOCKADE_TRY(const RunReport report, prober.Run("write_output", {size}));
    STOCKADE_CHECK(CheckEndedWell(report));
    if (report.stdout_bytes.size() != limit.value.bytes || report.dropped_bytes != extra) {
      return Fail(Concat("of ", size, " bytes, ", report.stdout_bytes.size(), " were kept and ",
                         report.dropped_bytes, " dropped"));
    }
  }
  return Pass(Concat(Show(limit.value), " is kept; one byte more is dropped"));
}

template <typename T>
Result<Judgement> TryUpTo(T most, const Subject& subject, const Setting<T>& limit,
                          Result<Judgement> (*check)(const Subject&, Setting<T>)) {
  STOCKADE_TRY(Judgement judged, check(subject, {std::min(limit.value, most), limit.stated}));
  if (most < limit.value) {
    judged.detail +=
        Concat(" (tried at ", Show(most), ", not the policy's ", Show(limit.value), ')');
  }
  return judged;
}

}  // namespace

Findings CheckLimits(const Subject& subject) {
  const Limits& limits = subject.policy.limits;
  return {
      {"limits.timeout", TryUpTo(kMostTime, subject, limits.timeout, TryTimeout)},
      {"limits.memory", TryUpTo(kMostMemory, subject, limits.memory, TryMemory)},
      {"limits.cpus", TryUpTo(kMostCpus, subject, limits.cpus, TryCpus)},
      {"limits.processes", subject.tier == Tier::kWasm
                               ? Skip("WebAssembly has no processes")
                               : TryUpTo(kMostProcesses, subject, limits.processes, TryProcesses)},
      {"limits.disk", TryUpTo(kMostDisk, subject, limits.disk, TryDisk)},
      {"limits.output", TryUpTo(kMostOutput, subject, limits.output, TryOutput)},
  };
}

}  // namespace stockade::selftest
