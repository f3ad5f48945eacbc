#include "sandbox/tool_calls.h"

#include <utility>
#include <variant>

#include "base/text.h"

namespace stockade {

ToolCalls::ToolCalls(Links links) : links_(std::move(links)) {}

Status ToolCalls::Begin(const Message& message) {
  STOCKADE_TRY(Decision decision, Admit(message));
  const auto open = [this, &message]<typename Made>(const Made& made) -> Call {
    if constexpr (std::is_same_v<Made, Denial>) {
      return {message.id, 0, List(made.target, made.arguments.Dump())};
    } else {
      // Escapes and defaults can make the arguments larger than the message.
      return {message.id, made.arguments().size(), List(made.tool(), made.arguments())};
    }
  };
  const Call call = std::visit(open, decision);
  open_bytes_ += call.size;
  Act(call, std::move(decision));
  SetClock();
  return {};
}

Result<Decision> ToolCalls::Admit(const Message& message) {
  if (waiting_.size() + running_.size() < kMaxOpenCalls &&
      open_bytes_ + message.size() <= kMaxOpenBytes) {
    return links_.gate.Admit(links_.run, message.head, message.body);
  }
  Denial denial{DenialKind::kTool, Abbreviate(message.head, 256), "open_calls",
                "too many tool calls are unanswered: await some before making more",
                Json::Object()};
  STOCKADE_CHECK(links_.gate.Deny(links_.run, denial));
  return denial;
}

void ToolCalls::Act(const Call& call, Decision decision) {
  if (const auto* grant = std::get_if<Grant>(&decision)) {
    running_.emplace(grant->id().call, Running{call, grant->id()});
    links_.owner.on_call({links_.run_tag, grant->id().call, grant->tool(), grant->arguments()});
  } else if (auto* pending = std::get_if<PendingCall>(&decision)) {
    AskApproval(call, std::move(*pending));
  } else {
    auto& denial = std::get<Denial>(decision);
    Reply(call, "denied", denial.message);
    denial.arguments = nullptr;
    links_.report.AddDenial(std::move(denial));
  }
}

void ToolCalls::AskApproval(const Call& call, PendingCall pending) {
  const int64_t id = pending.id().call;
  const bool can_ask = links_.owner.on_approve != nullptr;
  if (can_ask) {
    const auto [own, outer] = pending.askers();
    links_.owner.on_approve({links_.run_tag, id, pending.tool(), pending.arguments(), own, outer});
  }

  auto expiry = std::make_unique<Timer>(links_.loop);
  expiry->Set(can_ask ? links_.approval_limit : Duration::zero(), [this, id, can_ask] {
    const Status decided = Decide(id, can_ask ? Verdict::kTimedOut : Verdict::kNoApprover);
    if (!decided.ok()) links_.on_failure(decided.failure());
  });
  waiting_.emplace(id, Waiting{call, std::move(pending), std::move(expiry)});
}

// The clock stands still only while an approval is all that the run waits for. An approver who has
// let one lapse is away, and must not keep a guest alive for ever.
void ToolCalls::SetClock() {
  const bool pause =
      links_.owner.on_approve && !waiting_.empty() && running_.empty() && !approval_lapsed_;
  links_.deadline.SetPaused(pause);
}

Status ToolCalls::Decide(int64_t call, Verdict verdict) {
  auto entry = waiting_.extract(call);
  if (entry.empty()) return {};
  approval_lapsed_ = approval_lapsed_ || verdict == Verdict::kTimedOut;
  Waiting& waiting = entry.mapped();
  STOCKADE_TRY(Decision decision, links_.gate.Resolve(std::move(waiting.pending), verdict));
  if (verdict == Verdict::kAbandoned) {
    End(waiting.call, "denied");
  } else {
    Act(waiting.call, std::move(decision));
  }
  SetClock();
  return {};
}

Status ToolCalls::Return(int64_t call, bool ok, std::string result) {
  const auto entry = running_.extract(call);
  if (entry.empty()) return {};
  SetClock();
  const Running& running = entry.mapped();
  const CallOutcome outcome = ok ? CallOutcome::kOk : CallOutcome::kError;
  STOCKADE_CHECK(links_.gate.Finish(running.id, outcome, result));
  if (links_.cell.Backlog() + result.size() <= kMaxUnreadBytes) {
    Reply(running.call, NameOf(outcome), std::move(result));
  } else {
    Reply(running.call, "error",
          Concat(running.id.tool, " ran, but its result of ", result.size(),
                 " bytes was not delivered: at most ", kMaxUnreadBytes,
                 " bytes of results may be unread. Ask for less data at a time"));
  }
  return {};
}

Status ToolCalls::AbandonApprovals() {
  Status all;
  while (!waiting_.empty()) {
    if (Status one = Decide(waiting_.begin()->first, Verdict::kAbandoned); !one.ok()) all = one;
  }
  return all;
}

Result<std::vector<CallId>> ToolCalls::AbandonRunning() {
  std::vector<CallId> ids;
  for (const auto& [number, running] : std::exchange(running_, {})) {
    STOCKADE_CHECK(links_.gate.Finish(running.id, CallOutcome::kUnknown));
    if (!running.call.listed_at) {  // An uncertain call is always worth its place.
      links_.report.tool_calls.push_back({running.id.tool, Json::Object(), "unknown"});
      --links_.report.unlisted;
    }
    ids.push_back(running.id);
  }
  return ids;
}

std::optional<size_t> ToolCalls::List(std::string_view tool, std::string_view arguments) {
  std::vector<ToolCallSummary>& listed = links_.report.tool_calls;
  if (listed.size() >= RunReport::kMaxListed ||
      listed_bytes_ + arguments.size() > kMaxListedBytes) {
    ++links_.report.unlisted;
    return std::nullopt;
  }
  listed_bytes_ += arguments.size();
  listed.push_back({std::string(tool), Json::Raw{std::string(arguments)}, "unknown"});
  return listed.size() - 1;
}

void ToolCalls::End(const Call& call, std::string_view outcome) {
  open_bytes_ -= call.size;
  if (call.listed_at) links_.report.tool_calls[*call.listed_at].outcome = outcome;
}

void ToolCalls::Reply(const Call& call, std::string_view outcome, std::string body) {
  End(call, outcome);
  links_.cell.Send({MessageKind::kReply, call.guest_id, std::string(outcome), std::move(body)});
}

}  // namespace stockade
