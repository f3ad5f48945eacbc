#include <utility>

#include "cli/cpus.h"
#include "cli/job_runner.h"
#include "cli/runner.h"

namespace stockade {
namespace {

class JobsHere final : public JobRunner {
 public:
  explicit JobsHere(std::unique_ptr<Runner> runner) : runner_(std::move(runner)) {}

  Status Submit(RunRequest request, Done done) override {
    request.on_done = [done = std::move(done)](const Result<RunReport>& report) {
      if (!report.ok()) return done(report.failure());
      done(JobResult{std::string(NameOf(report->status)), report->ToJson().Dump()});
    };
    return runner_->Submit(std::move(request));
  }
  void CancelAll() override { runner_->CancelAll(); }
  size_t running() const override { return runner_->running(); }
  size_t cpus() const override { return UsableCpus(); }
  const std::string& audit_path() const override { return runner_->policy().audit_path; }

 private:
  std::unique_ptr<Runner> runner_;
};

}  // namespace

Result<std::unique_ptr<JobRunner>> RunJobsHere(EventLoop& loop, const SandboxOptions& options) {
  STOCKADE_TRY(auto runner, Runner::Make(loop, options));
  return std::make_unique<JobsHere>(std::move(runner));
}

}  // namespace stockade
