#include "serve/mcp_runs.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/text.h"
#include "serve/call_text.h"
#include "serve/mcp_content.h"
#include "serve/request_fields.h"

namespace stockade {
namespace {

constexpr Duration kProgressInterval = std::chrono::milliseconds(500);
constexpr size_t kKeptOutput = 400;
constexpr int64_t kMaxUnclaimed = 16;

// A form with a field to tick: some clients accept an empty one without asking.
Json ApprovalForm(const ToolRequest& call) {
  const Json field =
      Json::Object{{"type", "boolean"}, {"title", "Allow this call"}, {"default", false}};
  return Json::Object{
      {"mode", "form"},
      {"message", "Code in the sandbox wants to call " + ShowCall(call)},
      {"requestedSchema", Json::Object{{"type", "object"},
                                       {"properties", Json::Object{{"approve", field}}},
                                       {"required", Json::Array{"approve"}}}}};
}

std::string LastLine(std::string_view output) {
  const std::string_view text = Trim(output);
  return EscapeForTerminal(text.substr(text.rfind('\n') + 1));
}

}  // namespace

Status McpRuns::Start(const McpRequest& request, Json arguments) {
  const int64_t tag = request.serial;
  RunRequest run{.tag = tag, .code = std::string(arguments["code"].StringOr(""))};
  STOCKADE_TRY(run.language, ParseLanguage(arguments["language"].StringOr("")));
  STOCKADE_TRY(run.timeout, ReadTimeout(arguments["timeout"]));
  run.on_output = lifetime_.Bind([this, tag](OutputStream /*stream*/, std::string_view bytes) {
    std::string& output = jobs_.at(tag).output;
    output += bytes;
    KeepEnd(output, kKeptOutput);
  });
  run.on_done =
      lifetime_.Bind([this, tag](const Result<RunReport>& report) { Finish(tag, report); });
  if (jobs_.empty()) ticker_.Set(kProgressInterval, [this] { Tick(); });
  jobs_.emplace(tag, Job{.request = request, .arguments = std::move(arguments)});
  sandbox_.Submit(std::move(run));
  return {};
}

void McpRuns::Resume(const McpRequest& request, const Json& arguments, const Json& params) {
  const auto found = std::ranges::find_if(jobs_, [&](const auto& entry) {
    const Job& job = entry.second;
    return !job.state.empty() && job.state == params["requestState"].StringOr("") &&
           job.arguments["code"] == arguments["code"];
  });
  if (found == jobs_.end()) {
    return peer_.Refuse(request, mcp::RpcCode::kInvalidParams,
                        "this requestState is unknown, used up or another call's; nothing was run");
  }
  Job& job = found->second;
  job.state.clear();
  job.request = request;
  if (const Json::Object* answers = params["inputResponses"].object()) {
    for (const auto& [key, answer] : *answers) Decide(job, key, answer);
  }
  Advance(found->first);
}

void McpRuns::Cancel(int64_t serial) {
  for (const auto& [tag, job] : jobs_) {
    if (job.request.serial == serial) sandbox_.Cancel(tag);
  }
}

void McpRuns::Ask(const ToolRequest& call) {
  loop_.Post(lifetime_.Bind(
      [this, tag = call.run_tag, question = Question{call.call, ApprovalForm(call)}] {
        Put(tag, Concat("approval-", question.call), question);
      }));
}

void McpRuns::Put(int64_t tag, const std::string& key, Question question) {
  const auto found = jobs_.find(tag);
  if (found == jobs_.end() || found->second.result) return;
  Job& job = found->second;
  if (!job.request.can_ask) return sandbox_.Decide(question.call, Verdict::kNoApprover);
  if (!job.request.stateless) peer_.Send(mcp::Request(key, "elicitation/create", question.params));
  job.questions.emplace(key, std::move(question));
  // After the questions that came with this one.
  loop_.Post(lifetime_.Bind([this, tag] { Advance(tag); }));
}

void McpRuns::OnResponse(const Json& response) {
  const std::string key(response["id"].StringOr(""));
  for (auto& [tag, job] : jobs_) {
    if (!job.request.stateless) Decide(job, key, response["result"]);
  }
}

void McpRuns::Decide(Job& job, const std::string& key, const Json& answer) {
  const auto question = job.questions.extract(key);
  if (question.empty()) return;
  sandbox_.Decide(question.mapped().call, answer["action"].StringOr("") == "accept" &&
                                              answer["content"]["approve"].IsTrue());
}

void McpRuns::Finish(int64_t tag, const Result<RunReport>& report) {
  Job& job = jobs_.at(tag);
  const size_t limit = sandbox_.profile()->policy.limits.output.value.bytes;
  job.result = report.ok() ? RunResult(*report, limit) : TextResult(report.failure());
  for (const auto& [key, question] : std::exchange(job.questions, {})) {
    if (job.request.stateless) continue;
    peer_.Send(mcp::Notification("notifications/cancelled", Json::Object{{"requestId", key}}));
  }
  Advance(tag);
  // A client need not come back for a result.
  const auto unclaimed = [](const auto& entry) { return entry.second.result.has_value(); };
  if (std::ranges::count_if(jobs_, unclaimed) > kMaxUnclaimed) {
    jobs_.erase(std::ranges::find_if(jobs_, unclaimed));
  }
}

// Answers the request that waits, if there is anything to say.
void McpRuns::Advance(int64_t tag) {
  const auto found = jobs_.find(tag);
  if (found == jobs_.end() || !found->second.state.empty()) return;
  Job& job = found->second;
  if (job.result) {
    peer_.Reply(job.request, *std::move(job.result));
    jobs_.erase(found);
  } else if (job.request.stateless && !job.questions.empty()) {
    Json requests;
    for (const auto& [key, question] : job.questions) {
      requests.Set(key,
                   Json::Object{{"method", "elicitation/create"}, {"params", question.params}});
    }
    job.state = Concat(sandbox_.id(), '-', ++states_);
    peer_.Reply(job.request, Json::Object{{"resultType", "input_required"},
                                          {"inputRequests", std::move(requests)},
                                          {"requestState", job.state}});
  }
}

void McpRuns::Tick() {
  for (auto& [tag, job] : jobs_) {
    if (job.request.progress_token.is_null() || !peer_.Awaits(job.request)) continue;
    Json progress =
        Json::Object{{"progressToken", job.request.progress_token}, {"progress", ++job.ticks}};
    if (!job.output.empty()) progress.Set("message", LastLine(job.output));
    peer_.Send(mcp::Notification("notifications/progress", std::move(progress)));
  }
  if (!jobs_.empty()) ticker_.Set(kProgressInterval, [this] { Tick(); });
}

}  // namespace stockade
