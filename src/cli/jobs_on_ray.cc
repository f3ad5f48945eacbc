// Ray is Python's, so the jobs go to stockade/integrations/_ray_batch.py, which has the messages.

#include <algorithm>
#include <chrono>
#include <map>
#include <utility>

#include "cli/job_runner.h"
#include "cli/lenient_surroundings.h"
#include "cli/policy_loading.h"
#include "cli/python_helper.h"
#include "policy/network.h"

namespace stockade {
namespace {

// Then a job may have had effects that only its node knew of.
bool ActsOnItsNode(const Policy& policy) {
  return policy.network != nullptr || std::ranges::any_of(policy.mounts, &Mount::write);
}

Failure FailureIn(const Packet& packet) {
  const std::string_view name = packet.head["code"].StringOr("");
  for (const ErrorCode code :
       {ErrorCode::kInvalid, ErrorCode::kPolicy, ErrorCode::kTierUnavailable}) {
    if (name == NameOf(code)) return {code, packet.body};
  }
  return {ErrorCode::kInternal, packet.body};
}

class JobsOnRay final : public JobRunner {
 public:
  JobsOnRay(EventLoop& loop, std::unique_ptr<PythonHelper> helper, std::string audit_path)
      : helper_(std::move(helper)), audit_path_(std::move(audit_path)) {
    helper_->Listen(loop, {[this](Packet packet) { OnResult(std::move(packet)); },
                           [this](const Failure& why) { OnLost(why); }});
  }

  Status Submit(RunRequest request, Done done) override {
    if (lost_) return *lost_;
    const Json seconds =
        request.timeout ? Json(std::chrono::duration<double>(*request.timeout).count()) : Json();
    open_.emplace(++jobs_, Open{std::move(done)});
    helper_->Send(Json::Object{{"op", "job"},
                               {"id", jobs_},
                               {"language", NameOf(request.language)},
                               {"timeout", seconds},
                               {"code_size", request.code.size()},
                               {"inputs_size", request.inputs.size()}},
                  request.code + request.inputs + request.stdin_bytes);
    return {};
  }
  void CancelAll() override {
    if (!std::exchange(cancelled_, true)) helper_->Send(Json::Object{{"op", "cancel"}}, "");
  }
  size_t running() const override { return open_.size(); }
  size_t cpus() const override { return helper_->greeting().head["cpus"].IntegerOr(1); }
  const std::string& audit_path() const override { return audit_path_; }

 private:
  struct Open {
    Done done;
    std::string if_lost;  // Its result, once it may have had effects.
  };

  void OnResult(Packet packet) {
    const int64_t id = packet.head["id"].IntegerOr(0);
    if (!open_.contains(id)) return;
    const std::string* status = packet.head["status"].string();
    if (packet.head["if_lost"].IsTrue()) {
      open_.at(id).if_lost = std::move(packet.body);
    } else if (status == nullptr) {
      open_.extract(id).mapped().done(FailureIn(packet));
    } else {
      open_.extract(id).mapped().done(JobResult{*status, std::move(packet.body)});
    }
  }

  void OnLost(const Failure& why) {
    lost_ = why;
    while (!open_.empty()) {
      const Open job = std::move(open_.extract(open_.begin()).mapped());
      job.done(job.if_lost.empty() ? Result<JobResult>(why) : JobResult{"lost", job.if_lost});
    }
  }

  std::unique_ptr<PythonHelper> helper_;
  std::string audit_path_;
  std::map<int64_t, Open> open_;
  int64_t jobs_ = 0;
  bool cancelled_ = false;
  std::optional<Failure> lost_;
};

}  // namespace

Result<std::unique_ptr<JobRunner>> RunJobsOnRay(EventLoop& loop, const SandboxOptions& options,
                                                const std::string& address) {
  STOCKADE_TRY(const PolicySource source, LoadPolicySource(options));
  Json::Array ignored;  // It is the nodes that need the secrets.
  STOCKADE_TRY(const Policy policy, Policy::Parse(source, LenientSurroundings(ignored)));
  const Json settings = Json::Object{{"address", address},
                                     {"policy", source.ToJson().Dump()},
                                     {"tier", options.tier ? Json(*options.tier) : Json()},
                                     {"tools", options.tools ? Json(*options.tools) : Json()},
                                     {"acts_on_its_node", ActsOnItsNode(policy)}};
  STOCKADE_TRY(auto helper, PythonHelper::Start({.module = "stockade.integrations._ray_batch",
                                                 .job = "hands the jobs to Ray",
                                                 .settings = settings,
                                                 .grace = std::chrono::seconds(5)}));
  return std::make_unique<JobsOnRay>(loop, std::move(helper), policy.audit_path);
}

}  // namespace stockade
