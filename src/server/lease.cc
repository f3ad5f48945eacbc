#include "server/lease.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "gate/audit_format.h"
#include "serve/call_text.h"

namespace stockade::server {

Lease::Lease(EventLoop& loop, Tenant& tenant, std::string_view protocol)
    : loop_(loop), tenant_(tenant), protocol_(protocol) {}

Json Lease::Describe() {
  Json described = sandbox_->Describe();
  std::erase_if(*described.object(), [](const auto& field) { return field.first == "policy"; });
  described.Set("tenant", tenant_.name());
  described.Set("protocol", protocol_);
  described.Set("opened", FormatTime(opened_));
  return described;
}

std::shared_ptr<void> Lease::Use() {
  ++uses_;
  return {nullptr, [self = shared_from_this()](void* /*none*/) {
            --self->uses_;
            self->last_used_ = std::chrono::steady_clock::now();
          }};
}

std::pair<Duration, std::string> Lease::TimeLeft() const {
  const Instant now = std::chrono::steady_clock::now();
  const Quotas& quotas = tenant_.quotas;
  const Duration of_idle =
      (uses_ > 0 || sandbox_->IsWorking() ? now : last_used_) + quotas.idle - now;
  const Duration of_life = born_ + quotas.lifetime - now;
  if (deadline_ && *deadline_ - now < std::min(of_idle, of_life)) {
    return {*deadline_ - now, "it reached the time-out that its client had set"};
  }
  if (of_idle < of_life) return {of_idle, Concat("it was idle for ", FormatDuration(quotas.idle))};
  return {of_life,
          Concat("it reached the server's age limit of ", FormatDuration(quotas.lifetime))};
}

// A client cannot approve what the operator's policy asks about the operator's tools. For its own
// tools it can, since it could as well run them itself.
void Lease::Ask(const ToolRequest& call, bool is_operators_tool) {
  if (call.own_rule_asks && !approver_) {
    loop_.Post(
        lifetime_.Bind([this, id = call.call] { sandbox_->Decide(id, Verdict::kNoApprover); }));
  } else if (call.outer_rule_asks && (is_operators_tool || !approver_)) {
    ForgetAnswered();
    questions_[call.call] = {.run_tag = call.run_tag,
                             .tool = std::string(call.tool),
                             .arguments = std::string(call.own_rule_asks ? call.arguments : ""),
                             .text = ShowCall(call),
                             .client_is_next = call.own_rule_asks,
                             .since = std::chrono::system_clock::now()};
  } else {
    approver_(call);
  }
}

void Lease::ForgetAnswered() {
  std::erase_if(questions_,
                [this](const auto& entry) { return !sandbox_->AwaitsApproval(entry.first); });
}

Json::Array Lease::Questions() {
  ForgetAnswered();
  Json::Array listed;
  for (const auto& [call, question] : questions_) {
    listed.emplace_back(Json::Object{{"sandbox", sandbox_->id()},
                                     {"tenant", tenant_.name()},
                                     {"call", call},
                                     {"tool", question.tool},
                                     {"text", question.text},
                                     {"since", FormatTime(question.since)}});
  }
  return listed;
}

Status Lease::Decide(int64_t call, bool approved) {
  ForgetAnswered();
  const auto entry = questions_.extract(call);
  if (entry.empty()) return Failure{ErrorCode::kNotFound, "this call does not wait for approval"};
  const Question& question = entry.mapped();
  if (approved && question.client_is_next) {
    approver_({question.run_tag, call, question.tool, question.arguments});
  } else {
    sandbox_->Decide(call, approved);
  }
  return {};
}

}  // namespace stockade::server
