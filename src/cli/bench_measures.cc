#include "cli/bench_measures.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <utility>

#include "base/fd.h"
#include "base/text.h"
#include "cli/trial.h"
#include "environment/host.h"

namespace stockade {
namespace {

enum Index : uint8_t { kStart, kComputation, kFiles, kToolCall, kMemory };

// A quick tier gets all the rounds, and a slow one stops when the time is up.
constexpr size_t kMinRounds = 3;
constexpr size_t kMaxRounds = 15;
constexpr Duration kTimeForRounds = std::chrono::seconds(2);
constexpr size_t kMaxStatus = size_t{64} << 10U;

constexpr std::string_view kPrograms =
#include "bench_programs.inc"
    ;

constexpr std::string_view kTools =
    R"([{"name": "one", "description": "", "parameters": {"type": "object", "properties": {}}}])";

// A wrong answer would mean that the work was not done.
struct Work {
  std::string_view code;
  int64_t answer = 0;
  int operations = 1;
};

constexpr Work kFirst{"6 * 7", 42};
constexpr auto kWarmWork = std::to_array<std::pair<Index, Work>>({
    {kComputation, {"count_primes(30_000)", 3245}},
    {kFiles, {"use_files(500)", 500'000}},
    {kToolCall, {"call_tool(one, 100)", 100, 100}},
});

double MillisecondsSince(Instant start) {
  return std::chrono::duration<double, std::milli>(Clock().Now() - start).count();
}

// In bytes, without what they share with other processes. Zero if /proc does not tell.
double MemoryOfWorkers() {
  const std::string parent = Concat("\nPPid:\t", getpid(), '\n');
  constexpr std::string_view kField = "\nRssAnon:";
  double total = 0;
  for (const std::string& name : environment::NamesIn("/proc")) {
    const Result<std::string> status = ReadFile(Concat("/proc/", name, "/status"), kMaxStatus);
    if (!status.ok() || !status->starts_with("Name:\tstockade-worker\n") ||
        status->find(parent) == std::string::npos) {
      continue;
    }
    const size_t field = status->find(kField);
    if (field != std::string::npos)
      total += std::strtod(&(*status)[field + kField.size()], nullptr);
  }
  return total * 1024;
}

Status Repeat(const std::function<Status()>& round) {
  const Instant end = Clock().Now() + kTimeForRounds;
  for (size_t done = 0; done < kMinRounds || (done < kMaxRounds && Clock().Now() < end); ++done) {
    STOCKADE_CHECK(round());
  }
  return {};
}

class Bench {
 public:
  Bench(EventLoop& loop, Supervisor& supervisor, std::shared_ptr<const Profile> profile,
        TierFigures& figures)
      : loop_(loop), supervisor_(supervisor), profile_(std::move(profile)), figures_(figures) {}

  // The first sandbox is not timed: it may have to unpack an image, or to build a disk.
  Status Run() {
    STOCKADE_CHECK(Open());
    figures_.emulated = std::ranges::any_of(ControlsOf(*sandbox_), [](const std::string& name) {
      return name.find("emulat") != std::string::npos;
    });
    STOCKADE_CHECK(Do({Concat(kPrograms, kFirst.code), kFirst.answer}));
    for (const auto& [index, work] : kWarmWork) {
      STOCKADE_CHECK(Repeat(std::bind_front(&Bench::Time, this, index, work)));
    }
    STOCKADE_CHECK(Repeat([this] { return TimeStart(); }));
    return figures_.tier == Tier::kWasm && MemoryOfWorkers() > 0 ? WeighWorkers() : Status();
  }

 private:
  Status Open() {
    const auto answer = [this](const ToolRequest& request) {
      loop_.Post([this, alive = sandbox_->lifetime(), call = request.call] {
        if (!alive.expired()) sandbox_->Return(call, true, "1");
      });
    };
    STOCKADE_TRY(sandbox_, OpenAndWait(loop_, supervisor_, profile_, {.on_call = answer}));
    return {};
  }

  Result<Usage> Do(const Work& work) {
    STOCKADE_TRY(const RunReport report,
                 RunAndWait(loop_, *sandbox_, Language::kPython, work.code));
    const std::string value = report.value.Dump();
    if (value == Concat(work.answer)) return report.usage;
    return Failure{ErrorCode::kInternal, Concat("a test program gave ", Abbreviate(value, 100))};
  }

  Status Time(Index index, const Work& work) {
    const Instant start = Clock().Now();
    STOCKADE_CHECK(Do(work));
    figures_.samples.at(index).rounds.push_back(MillisecondsSince(start) / work.operations);
    return {};
  }

  Status TimeStart() {
    sandbox_.reset();
    // Another profile's sandbox gets no spare from the pool.
    if (figures_.tier != Tier::kWasm) profile_ = std::make_shared<const Profile>(*profile_);
    const Instant start = Clock().Now();
    STOCKADE_CHECK(Open());
    STOCKADE_TRY(const Usage usage, Do(kFirst));
    figures_.samples[kStart].rounds.push_back(MillisecondsSince(start));
    figures_.samples[kMemory].rounds.push_back(static_cast<double>(usage.peak_memory_bytes));
    figures_.memory_by_host = usage.memory_by_host;
    return {};
  }

  // A WASM guest's own count is mostly of a snapshot that all of them share. What one more sandbox
  // costs is how much its worker grows.
  Status WeighWorkers() {
    std::vector<std::unique_ptr<Sandbox>> kept;
    std::vector<double>& rounds = figures_.samples[kMemory].rounds;
    rounds.clear();
    figures_.memory_by_host = true;
    for (int restored = 0; restored < 3; ++restored) {  // Those have their pages already.
      kept.push_back(std::move(sandbox_));
      STOCKADE_CHECK(Open());
      STOCKADE_CHECK(Do(kFirst));
    }
    return Repeat([&]() -> Status {
      kept.push_back(std::move(sandbox_));
      const double before = MemoryOfWorkers();
      STOCKADE_CHECK(Open());
      STOCKADE_CHECK(Do(kFirst));
      rounds.push_back(std::max(0.0, MemoryOfWorkers() - before));
      return {};
    });
  }

  EventLoop& loop_;
  Supervisor& supervisor_;
  std::shared_ptr<const Profile> profile_;
  TierFigures& figures_;
  std::unique_ptr<Sandbox> sandbox_;
};

}  // namespace

double Samples::Median() const {
  std::vector<double> sorted = rounds;
  std::ranges::sort(sorted);
  return (sorted.at((sorted.size() - 1) / 2) + sorted.at(sorted.size() / 2)) / 2;
}

std::string TierFigures::Label() const {
  return Concat(NameOf(tier), emulated ? " (emulated)" : "");
}

TierFigures MeasureTier(EventLoop& loop, Supervisor& supervisor, Policy policy, Tier tier) {
  policy.tools = {};  // Its rules are for other tools than the one here, which does nothing.
  if (tier == Tier::kWasm) {  // As before a move, which brings these.
    policy.image.clear();
    policy.packages = {};
    policy.preload.clear();
  }
  TierFigures figures{.tier = tier};
  const auto profile = Profile::Make(std::move(policy), *Json::Parse(kTools), NameOf(tier));
  const Status measured =
      profile.ok() ? Bench(loop, supervisor, *profile, figures).Run() : profile.failure();
  if (!measured.ok()) figures.problem = measured.failure().message;
  return figures;
}

}  // namespace stockade
