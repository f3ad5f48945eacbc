// Where a batch's jobs run: on this machine, or on a Ray cluster.
#ifndef STOCKADE_CLI_JOB_RUNNER_H_
#define STOCKADE_CLI_JOB_RUNNER_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "base/event_loop.h"
#include "cli/sandbox_options.h"
#include "sandbox/owner.h"

namespace stockade {

struct JobResult {
  std::string status;
  std::string json;  // An object, as `run --json` prints it.
};

class JobRunner {
 public:
  // From the event loop. Its failure is kInvalid if the job itself is at fault.
  using Done = std::function<void(Result<JobResult>)>;

  virtual ~JobRunner() = default;

  // In a fresh sandbox. `done` comes only if this succeeds.
  virtual Status Submit(RunRequest request, Done done) = 0;
  virtual void CancelAll() = 0;
  virtual size_t running() const = 0;
  virtual size_t cpus() const = 0;
  virtual const std::string& audit_path() const = 0;
};

Result<std::unique_ptr<JobRunner>> RunJobsHere(EventLoop& loop, const SandboxOptions& options);
// Waits until the cluster has answered.
Result<std::unique_ptr<JobRunner>> RunJobsOnRay(EventLoop& loop, const SandboxOptions& options,
                                                const std::string& address);

}  // namespace stockade

#endif  // STOCKADE_CLI_JOB_RUNNER_H_
