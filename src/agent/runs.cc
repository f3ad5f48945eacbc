#include "agent/runs.h"

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <csignal>

#include "agent/guard.h"
#include "agent/interpreter.h"
#include "agent/network.h"
#include "agent/sampler.h"
#include "agent/shell.h"
#include "agent/shell_text.h"
#include "agent/write_back.h"
#include "base/text.h"

namespace stockade::agent {
namespace {

using std::chrono::microseconds;

constexpr Duration kTick = std::chrono::milliseconds(100);
// A run's processes get this long to clean up. Its runner then has time to report before Abort.
constexpr int kTicksOfGrace = 2;

rusage UsageOfReaped() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return usage;
}

bool HasFailed(const Ending& ending) {
  if (!ending.crash.is_null() || ending.head.empty()) return !ending.crash.is_null();
  const Result<Json> outcome = Json::Parse(ending.head);
  return !outcome.ok() || !(*outcome)["error"].is_null() || (*outcome)["exit_code"].IntegerOr(0);
}

// The code was told that its write had worked, so the run must say that it did not.
Json OutcomeOf(const Refusal& refusal) {
  return Json::Object{{"error", Json::Object{{"type", "MountError"}, {"message", refusal.message}}},
                      {"cause", refusal.for_room ? "disk" : "denied"}};
}

}  // namespace

Runs::Runs(const Commons& commons, ProcessServer& processes, Changes& changes, Network& network,
           Sampler& sampler)
    : commons_(commons),
      processes_(processes),
      changes_(changes),
      network_(network),
      sampler_(sampler),
      timer_(commons.loop) {}

Status Runs::Begin(const Message& start, Message order) {
  if (current_) return Failure{ErrorCode::kProtocol, "a run began during another"};
  STOCKADE_TRY(const Json head, Json::Parse(start.head));
  const std::string language(head["language"].StringOr(""));
  if (language != standby_) DropStandby();
  const bool guessed = order.kind == MessageKind::kWarm && commons_.settings.preload.empty();
  standby_ = guessed ? language : "";
  commons_.children.Reap();
  // What was there at first is no change of a run, nor is what the host did to a mount.
  if (!std::exchange(has_looked_, true) || !commons_.settings.writable_mounts.empty()) {
    TakeChanges();
  }
  changes_.AwaitNewTime();
  current_ = {.number = start.id, .offspring = Offspring::FromNow()};
  commons_.calls.BeginRun();

  const int64_t* process = head["process"].integer();
  if (stopped_early_ == start.id) {
    if (const auto held = processes_.Find(process ? *process : 0); held.ok())
      (*held)->Kill(SIGKILL);
    End({});
    return {};
  }
  const Status begun = process != nullptr ? BeginProcess(*process)
                                          : BeginCode(language, std::move(order), start.body);
  if (!begun.ok()) End(Ending::Error("StartError", begun.failure().message));
  if (const Duration limit(head["cpu_ns"].IntegerOr(0)); current_ && limit > Duration::zero()) {
    timer_.Set(limit, [this, limit] { WatchCpu(limit); });
  }
  return {};
}

void Runs::DropStandby() {
  const auto found = runners_.find(std::exchange(standby_, {}));
  if (found == runners_.end()) return;
  if (const pid_t pid = found->second->pid(); pid != 0) {
    kill(pid, SIGKILL);
    commons_.children.ReapAfter(pid);
  }
  found->second->TakeLoss();
}

Status Runs::BeginCode(const std::string& language, Message order, std::string_view input) {
  std::unique_ptr<Runner>& runner = runners_[language];
  const auto on_end = [this](Ending ending) { End(std::move(ending)); };
  if (!runner && language == "shell") runner = std::make_unique<Shell>(commons_, on_end);
  if (!runner) runner = std::make_unique<Interpreter>(commons_, on_end, language);
  // One that was killed just before must not take this run with it.
  const pid_t pid = runner->pid();
  if (pid != 0 && ReadProcess(pid).dying) commons_.children.ReapAfter(pid);
  current_->state_lost = runner->TakeLoss();
  current_->offspring.leader = runner->pid();
  current_->cpu_before = Cpu();
  STOCKADE_CHECK(runner->Begin(std::move(order), input));
  current_->runner = runner.get();
  current_->offspring.leader = runner->pid();
  return {};
}

Status Runs::BeginProcess(int64_t number) {
  STOCKADE_TRY(const auto process, processes_.Find(number));
  const auto on_exit = [this](int exit_code) {
    End({.head = OutcomeOf(exit_code, "", commons_.calls.saw_denial()).Dump()});
  };
  current_->cpu_before = Cpu();
  if (const std::optional<int> exit_code = process->exit_code()) {
    on_exit(*exit_code);
    return {};
  }
  if (process->pid() != 0) return Failure{ErrorCode::kInvalid, "the process has already started"};
  process->Start(on_exit);
  if (current_) current_->offspring.leader = process->pid();
  return {};
}

void Runs::Interrupt(uint32_t run) {
  stopped_early_ = run;
  if (!current_ || current_->number != run || std::exchange(current_->stopping, true)) return;
  commons_.guard.ExplainFailure();  // While its processes are still there.
  Insist(0);
}

// The leader hears first, so that it does not carry on when the child that it waits for dies.
void Runs::Insist(int times) {
  if (current_->runner != nullptr) {
    current_->runner->Interrupt();
  } else if (times == 0) {
    kill(current_->offspring.leader, SIGINT);
  }
  if (times == 0) SignalOffspring(SIGINT);
  if (times >= kTicksOfGrace) SignalOffspring(SIGKILL);
  timer_.Set(kTick, [this, times] { Insist(times + 1); });
}

void Runs::Abort(uint32_t run) {
  stopped_early_ = run;
  if (!current_ || current_->number != run) return;
  current_->stopping = true;
  kill(current_->offspring.leader, SIGKILL);
  SignalOffspring(SIGKILL);
}

// A run outlasts its limit only while the supervisor's clock stands still for an approval.
void Runs::WatchCpu(Duration limit) {
  const Duration used =
      Cpu() + current_->offspring.Cpu(commons_.children.running()) - current_->cpu_before;
  if (used > limit) {
    commons_.uplink.Send({MessageKind::kOverrun, current_->number});
  } else {
    timer_.Set(std::max(kTick, limit - used), [this, limit] { WatchCpu(limit); });
  }
}

void Runs::SignalOffspring(int signal) {
  current_->offspring.Signal(signal, commons_.children.running());
}

void Runs::End(Ending ending) {
  Uplink& uplink = commons_.uplink;
  Runner* runner = current_->runner;
  timer_.Cancel();
  if (current_->stopping || !ending.crash["error"].is_null()) SignalOffspring(SIGKILL);
  commons_.calls.EndRun(runner != nullptr ? runner->socket() : nullptr);
  if (runner != nullptr) {
    runner->EndOutput();
    runner->Explain(ending);
  }
  network_.Flush();
  for (Change& change : TakeChanges()) {
    uplink.Send({MessageKind::kChanged, 0, std::string(change.action), std::move(change.path)});
  }

  const pid_t leader = current_->offspring.leader;
  Json ended = Json::Object{
      {"cpu_us", leader == 0 ? 0 : std::max(Cpu() - current_->cpu_before, {}) / microseconds(1)},
      {"memory", std::max<int64_t>(PeakMemoryOf(leader), UsageOfReaped().ru_maxrss * 1024)},
      {"state_lost", current_->state_lost}};
  const uint32_t number = std::exchange(current_, std::nullopt)->number;
  if (HasFailed(ending)) commons_.guard.ExplainFailure();
  commons_.write_back.Flush([this, &uplink, number, ended = std::move(ended),
                             ending = std::move(ending)](const auto& refusal) mutable {
    if (refusal)
      uplink.Send({MessageKind::kStderr, 0, "", Concat("stockade: ", refusal->message, '\n')});
    if (refusal && !HasFailed(ending)) ending.head = OutcomeOf(*refusal).Dump();
    if (ending.crash.is_null()) {
      uplink.Send({MessageKind::kDone, number, std::move(ending.head), std::move(ending.value)});
    } else {
      ended.Set("crash", std::move(ending.crash));
    }
    uplink.Send({MessageKind::kEnded, number, ended.Dump(), sampler_.Take().Encode()});
  });
}

std::vector<Change> Runs::TakeChanges() {
  std::vector<std::string> roots = {"/tmp", "/workspace"};
  for (const std::string& mount : commons_.settings.writable_mounts) {
    if (std::ranges::count(roots, mount) == 0) roots.push_back(mount);
  }
  // The gate hears of changes to a copy when they are written back.
  std::erase_if(roots, [this](const std::string& root) { return commons_.copies.Covers(root); });
  return changes_.Take(roots);
}

// That of the leader, and of all that the agent has reaped.
Duration Runs::Cpu() const {
  const rusage usage = UsageOfReaped();
  const pid_t leader = current_->offspring.leader;
  return std::chrono::seconds(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         microseconds(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) +
         (leader != 0 ? ReadProcess(leader).cpu : Duration());
}

}  // namespace stockade::agent
