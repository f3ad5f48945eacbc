#include "cli/runner.h"

#include <unistd.h>

#include <utility>

#include "base/text.h"
#include "base/waiting.h"
#include "cli/policy_loading.h"
#include "cli/tiers.h"
#include "gate/host_surroundings.h"

namespace stockade {

Result<std::unique_ptr<Runner>> Runner::Make(EventLoop& loop, const SandboxOptions& options,
                                             bool linux_only) {
  STOCKADE_TRY(const PolicySource source, LoadPolicySource(options));
  STOCKADE_TRY(Policy policy, Policy::Parse(source, HostSurroundings()));
  if (policy.audit_path.empty() && options.usual_log) {
    STOCKADE_TRY(policy.audit_path, options.usual_log());
  }
  if (options.tier) STOCKADE_CHECK(ParseTier(*options.tier));
  if (linux_only && !options.tier && policy.tiers.value.size() > 1) {
    std::erase(policy.tiers.value, Tier::kWasm);
  }

  std::unique_ptr<Runner> runner(new Runner());
  Json tools;
  if (options.tools) {
    STOCKADE_TRY(runner->tool_host_, ToolHost::Start(loop, *options.tools,
                                                     [self = runner.get()] { self->CancelAll(); }));
    tools = runner->tool_host_->tools();
  }
  STOCKADE_TRY(runner->supervisor_, MakeSupervisor(loop));
  STOCKADE_TRY(runner->equipment_,
               RunToEnd(loop, Equipment::Make(loop, *runner->supervisor_, std::move(policy),
                                              std::move(tools), options.tier.value_or(""))));
  runner->operators_.emplace(loop, *runner->supervisor_, getpid());
  return runner;
}

Result<int64_t> Runner::Open(const Approver& approver) {
  if (tool_host_ && tool_host_->lost()) return *tool_host_->lost();
  const int64_t number = ++last_number_;
  Owner owner;
  owner.on_call = [this, number](const ToolRequest& call) {
    tool_host_->Call(call, [this, number, id = call.call](bool ok, std::string result) {
      if (Sandbox* sandbox = Find(number)) sandbox->Return(id, ok, std::move(result));
    });
  };
  if (approver) {
    owner.on_approve = [this, number, approver](const ToolRequest& call) {
      approver(call, [this, number, id = call.call](bool approved) {
        if (Sandbox* sandbox = Find(number)) sandbox->Decide(id, approved);
      });
    };
  }
  owner = equipment_.Serve(std::move(owner), [this, number] { return Find(number); });
  STOCKADE_TRY(auto opened, supervisor_->Open(equipment_.profile, std::move(owner)));
  sandboxes_.emplace(number, std::move(opened));
  return number;
}

Status Runner::Submit(RunRequest request, const Approver& approver) {
  STOCKADE_TRY(const int64_t number, Open(approver));
  Sandbox& sandbox = *Find(number);
  request.on_done = [this, number, runs = sandbox.CheckRuns(request.language).ok(),
                     on_done = std::move(request.on_done)](Result<RunReport> report) {
    if (!runs && !report.ok()) report = Failure{ErrorCode::kInvalid, report.failure().message};
    on_done(Close(number, std::move(report)));
  };
  sandbox.Submit(std::move(request));
  return {};
}

void Runner::CancelAll() {
  for (const auto& [number, sandbox] : sandboxes_) sandbox->Cancel();
}

Sandbox* Runner::Find(int64_t number) {
  const auto found = sandboxes_.find(number);
  return found == sandboxes_.end() ? nullptr : found->second.get();
}

Result<RunReport> Runner::Close(int64_t number, Result<RunReport> report) {
  const Status closed = sandboxes_.extract(number).mapped()->Close();
  if (!report.ok()) return report;
  if (!closed.ok()) return closed.failure();
  if (tool_host_ && tool_host_->lost() && report->status == RunStatus::kCancelled) {
    return *tool_host_->lost();
  }
  return report;
}

}  // namespace stockade
