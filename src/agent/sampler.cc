#include "agent/sampler.h"

#include <sys/resource.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <sstream>

#include "base/text.h"

namespace stockade::agent {
namespace {

using std::chrono::milliseconds;

constexpr Duration kBusyInterval = milliseconds(100);
constexpr Duration kIdleInterval = milliseconds(1000);
// A process touches at least so many pages in its life, and a thread need touch none.
constexpr int64_t kFaultsOfProcess = 12;
constexpr int64_t kMostInLoneBurst = 10;
// To load a program the kernel itself reads its files so often, and counts that as the program's.
constexpr int64_t kReadsOfExec = 5;

Reading Sampled(int64_t value) { return {value, Source::kProcfs, false}; }

Duration TimeOf(const timeval& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
}

// In this network namespace. The file has pairs of lines: names, and then their numbers.
int64_t FailedConnects() {
  const Result<std::string> text = ReadFile("/proc/net/snmp", size_t{64} << 10U);
  std::istringstream lines(text.ok() ? *text : "");
  int64_t failed = 0;
  for (std::string top, bottom; std::getline(lines, top) && std::getline(lines, bottom);) {
    std::istringstream names(top);
    std::istringstream numbers(bottom);
    for (std::string name, number; names >> name && numbers >> number;) {
      int64_t count = 0;
      std::from_chars(number.data(), number.data() + number.size(), count);
      if (name == "AttemptFails" || name == "OutNoRoutes") failed += count;
    }
  }
  return failed;
}

}  // namespace

int64_t Sampler::Rises::Add(int64_t sum) {
  const int64_t rise = std::max<int64_t>(0, sum - std::exchange(last, sum));
  total += rise;
  return rise;
}

void Sampler::Begin(std::string_view head) {
  estimates_ = head == "calls" && counters_.empty();
  if (estimates_) notifier_ = meter::Notifier::Start();
}

void Sampler::Wake() {
  if (!std::exchange(alert_, true)) timer_.Set(kBusyInterval, [this] { Tick(); });
}

void Sampler::Tick() {
  const Figures now = Take();
  alert_ = now != sent_;
  if (alert_) uplink_.Send({MessageKind::kSample, 0, "", now.Encode()});
  sent_ = now;
  timer_.Set(alert_ ? kBusyInterval : kIdleInterval, [this] { Tick(); });
}

Figures Sampler::Take() {
  const ProcessTable table = ReadProcesses();
  rusage reaped{};
  getrusage(RUSAGE_CHILDREN, &reaped);
  Duration cpu = TimeOf(reaped.ru_utime) + TimeOf(reaped.ru_stime);
  int64_t memory = 0;
  int64_t processes = 0;
  for (const auto& [pid, process] : table) {
    cpu += process.cpu;
    memory += process.resident;
    processes += process.ended ? 0 : 1;
  }
  cpu_.Add(cpu / milliseconds(1));

  Figures figures = counters_.Read();
  if (notifier_) figures = notifier_->Read();
  if (ReadProcess(1).ended) {  // The host allows no /proc, and opens alone tell little of progress.
    if (estimates_) figures[Figure::kReads] = figures[Figure::kWrites] = {};
    return figures;
  }
  figures[Figure::kCpu] = Sampled(cpu_.total);
  figures[Figure::kMemory] = Sampled(memory);
  figures[Figure::kProcesses] = {processes, Source::kProcfs};
  if (estimates_) EstimateCalls(table, reaped.ru_minflt, figures);
  return figures;
}

void Sampler::EstimateCalls(const ProcessTable& table, int64_t reaped_faults, Figures& figures) {
  int64_t reads = 0;
  int64_t writes = 0;
  int64_t faults = reaped_faults;
  for (const auto& [pid, process] : table) {
    const Transfers transfers = ReadTransfers(pid);
    reads += transfers.reads;
    writes += transfers.writes;
    faults += process.reaped_faults;
  }
  // Threads take numbers too, so the pages that ended processes have touched set a bound. Those of
  // one long life come all at once, so a high bound counts only after another.
  const int64_t bound =
      std::min(numbers_.Add(LastProcessNumber()), faults_.Add(faults) / kFaultsOfProcess);
  const int64_t started =
      std::min(bound, std::max(std::exchange(last_bound_, bound), kMostInLoneBurst));
  started_ += started;
  figures[Figure::kProcessesStarted] = Sampled(started_);

  const int64_t loaded = std::min(execs_.Add(figures[Figure::kExecs].value), bound);
  own_reads_ += std::max<int64_t>(0, reads_.Add(reads) - (loaded * kReadsOfExec));
  writes_.Add(writes);
  figures[Figure::kReads] = Sampled(own_reads_ + figures[Figure::kReads].value);
  // The kernel leaves sends out of those, so a connection that was made has to stand for one.
  const int64_t connects = figures[Figure::kConnects].value;
  const int64_t made = connects == 0 ? 0 : std::max<int64_t>(0, connects - FailedConnects());
  figures[Figure::kWrites] = Sampled(writes_.total + figures[Figure::kWrites].value + made);
}

}  // namespace stockade::agent
