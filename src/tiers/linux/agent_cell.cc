#include "tiers/linux/agent_cell.h"

#include <utility>

#include "base/text.h"
#include "sandbox/host_mounts_table.h"
#include "tiers/linux/agent_configuration.h"
#include "tiers/linux/guest_view.h"
#include "tiers/linux/limits.h"
#include "wire/byte_stream.h"

namespace stockade {
namespace {

Json ToJson(const AgentGuards& guards, const Policy& policy) {
  const Limits& limits = policy.limits;
  Json::Array mounts;
  for (const Mount& mount : policy.mounts) mounts.emplace_back(mount.guest.text());
  return Json::Object{{"memory", guards.memory ? MemoryWithRunners(limits) : 0},
                      {"disk", guards.disk ? Json(limits.disk.value.bytes) : Json()},
                      {"tasks", TasksWithRunners(limits)},
                      {"rlimit", guards.processes},
                      {"mounts", std::move(mounts)}};
}

jail::Counting CountingFor(const MonitorPolicy& monitor) {
  if (monitor.NeedsSyscalls()) return jail::Counting::kRequired;
  return monitor.trace ? jail::Counting::kIfPossible : jail::Counting::kOff;
}

Language LanguageOf(const Message& start) {
  const Result<Json> head = Json::Parse(start.head);
  const Result<Language> language =
      ParseLanguage(head.ok() ? (*head)["language"].StringOr("") : "");
  return language.ok() ? *language : Language::kShell;
}

}  // namespace

AgentCell::AgentCell(Links links, Order order, Cell::Listener& listener)
    : links_(std::move(links)), order_(std::move(order)), listener_(&listener) {}

AgentCell::~AgentCell() {
  warm_up_.reset();
  feed_.reset();
  inner_.reset();
  if (jail_) links_.jails.Dismiss(*std::move(jail_));
}

std::function<void(const AgentCell::Resolved&)> AgentCell::Begin() {
  return lifetime_.Bind([this](const Resolved& environment) {
    if (!environment.ok()) return listener_->OnLost(environment.failure());
    environment_ = *environment;
    turn_ = links_.turns.Take([this] {
      if (const Status raised = Raise(); !raised.ok()) {
        turn_.reset();
        listener_->OnLost(raised.failure());
      }
    });
  });
}

void AgentCell::HandTo(Cell::Listener& listener) {
  listener_ = &listener;
  order_.warm.reset();  // It is too late for a guess to save time.
  if (ready_) links_.loop.Post(lifetime_.Bind([this] { Announce(); }));
}

Status AgentCell::Raise() {
  if (killed_) return *killed_;
  const GuestNetwork network = GuestNetwork::Plan(policy());
  std::vector<stockade::Copy> copies;
  // A trial, in which nothing runs, has no table.
  const bool has_mounts = order_.mounts != nullptr && !policy().mounts.empty();
  if (links_.copies && has_mounts) {
    STOCKADE_TRY(copies, PlanCopies(*order_.mounts));
  }
  Site site{policy(), *environment_, network, links_.copies ? &copies : nullptr};
  if (has_mounts) site.host_programs = order_.mounts->frozen().paths();
  STOCKADE_TRY(Blueprint plan, links_.plan(site));
  plan.spec.counting = CountingFor(policy().monitor);
  STOCKADE_TRY(jail_, links_.jails.Start(std::move(plan.spec)));
  controls_ = std::move(plan.controls);
  remedy_ = std::move(plan.remedy);
  if (!copies.empty()) controls_.emplace_back("copied_mounts");
  if (!policy().preload.empty()) {
    controls_.emplace_back(environment_->snapshot.empty() ? "preload_import" : "preload_snapshot");
  }
  agent_guards_ = plan.guards.memory || plan.guards.disk || plan.guards.processes;

  Json configuration = AgentConfiguration(policy(), *environment_, network);
  if (agent_guards_) configuration.Set("guard", ToJson(plan.guards, policy()));
  if (!copies.empty()) configuration.Set("copies", stockade::ToJson(copies));
  if (order_.on_snapshot) configuration.Set("zygote", true);
  FarEnd& agent = jail_->agent();
  agent.SendControl({MessageKind::kConfigure, 0, configuration.Dump()});
  if (const std::optional<Message> setup = order_.profile->Setup()) agent.SendControl(*setup);
  inner_ = agent.AddCell(*this);
  if (!copies.empty()) feed_.emplace(links_.loop, order_.mounts, *inner_);
  return {};
}

// What the agent claims is ignored.
void AgentCell::OnReady(const Json& /*controls*/) {
  turn_.reset();
  if (!feed_) return Warm();
  feed_->Begin([this](const Status& copied) {
    if (copied.ok()) return Warm();
    listener_->OnLost(copied.failure());
  });
}

void AgentCell::Warm() {
  const bool left_to_agent = policy().monitor.trace && !jail_->CountsCalls();
  inner_->Send({MessageKind::kWatch, 0, left_to_agent ? "calls" : ""});
  const std::optional<Language> language = LanguageToWarm();
  if (!language) return Announce();
  warm_up_.emplace(links_.loop, *inner_, policy().limits, *language, order_.on_snapshot,
                   [this](WarmUp::Outcome outcome) { OnWarm(std::move(outcome)); });
}

std::optional<Language> AgentCell::LanguageToWarm() const {
  // An interpreter may run what it finds in a mount, and no run would be on record for that.
  if (!policy().mounts.empty()) return std::nullopt;
  if (!policy().preload.empty() || order_.warm == Language::kPython) {
    return environment_->python.empty() ? std::nullopt : std::optional(Language::kPython);
  }
  // Node reads the sandbox's authorities as it starts, and they come later.
  const bool node = !environment_->node.empty() && !policy().network;
  return order_.warm == Language::kJavaScript && node ? order_.warm : std::nullopt;
}

// Without a preload, the first run meets the same fault and reports it.
void AgentCell::OnWarm(WarmUp::Outcome outcome) {
  warm_up_.reset();
  no_snapshot_ = std::move(outcome.no_snapshot);
  const std::string why = outcome.error ? outcome.error->message : "Python ended";
  if (policy().preload.empty() && outcome.timed_out)
    return listener_->OnLost({ErrorCode::kTierUnavailable, why});
  if (policy().preload.empty() || (!outcome.error && !outcome.crashed)) return Announce();
  listener_->OnLost({outcome.crashed ? ErrorCode::kInternal : ErrorCode::kPolicy,
                     "environment.preload: " + EscapeForTerminal(Abbreviate(why, 1000))});
}

void AgentCell::Announce() {
  ready_ = true;
  const std::vector<std::string>& reported = jail_->Controls();
  Json::Array controls(reported.begin(), reported.end());
  controls.insert(controls.end(), controls_.begin(), controls_.end());
  listener_->OnReady(std::move(controls));
}

void AgentCell::Send(const Message& message) {
  if (on_first_use_ && message.kind == MessageKind::kStart) {
    std::exchange(on_first_use_, nullptr)(LanguageOf(message));
  } else if (on_first_use_ && message.kind == MessageKind::kProcessRequest) {
    std::exchange(on_first_use_, nullptr)(Language::kShell);
  }
  if (feed_) return feed_->Send(message);
  inner_->Send(message);
}

std::unique_ptr<ByteStream> AgentCell::Accept(uint32_t connect) { return inner_->Accept(connect); }

void AgentCell::Kill(std::string reason) {
  if (inner_) {
    inner_->Kill(std::move(reason));
  } else {
    killed_ = {ErrorCode::kInternal, "the agent was not started because " + reason};
  }
}

HostUsage AgentCell::Measure() {
  HostUsage usage = jail_ ? jail_->Measure() : HostUsage();
  usage.memory_kills += guarded_["memory"].IntegerOr(0);
  usage.disk_kills += guarded_["disk"].IntegerOr(0);
  usage.processes_refused += guarded_["tasks"].IntegerOr(0);
  return usage;
}

Status AgentCell::OnMessage(Message message) {
  if (feed_ && message.kind == MessageKind::kCopied) return feed_->OnCopied(message);
  if (feed_ && message.kind == MessageKind::kFileRequest) {
    STOCKADE_CHECK(feed_->OnWriteBack(message));
  }
  if (agent_guards_ && message.kind == MessageKind::kGuarded) {
    // A lie could only change the name of a run's failure.
    STOCKADE_TRY(guarded_, Json::Parse(message.head.substr(0, 256)));
    return {};
  }
  if (warm_up_) return warm_up_->OnMessage(std::move(message));
  if (!ready_) return Failure{ErrorCode::kProtocol, "a message came too early"};
  return listener_->OnMessage(std::move(message));
}

void AgentCell::OnLost(const Failure& why) {
  turn_.reset();
  feed_.reset();
  warm_up_.reset();
  Failure cause = jail_->StartFailure().value_or(why);
  if (cause.code == ErrorCode::kTierUnavailable && !remedy_.empty()) {
    cause.message += ". " + remedy_;
  }
  listener_->OnLost(cause);
}

}  // namespace stockade
