// What a self-test tries. The policy that it expects to hold is kept apart from the way to open
// sandboxes, so that a test can hand it sandboxes in which that policy does not hold.
#ifndef STOCKADE_SELFTEST_SUBJECT_H_
#define STOCKADE_SELFTEST_SUBJECT_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/json.h"
#include "base/result.h"
#include "policy/policy.h"
#include "sandbox/run_report.h"

namespace stockade::selftest {

struct Program {
  std::string code;  // Python.
  Json inputs;
  std::optional<Duration> timeout;
  bool approve = true;  // The answer to each request for approval.
};

struct Outcome {
  RunReport report;
  int64_t tool_runs = 0;  // As the stand-ins themselves counted.
  int64_t approvals_asked = 0;
};

// An open sandbox, whose tools do nothing.
class Guest {
 public:
  virtual ~Guest() = default;

  virtual Result<Outcome> Run(const Program& program) = 0;
  virtual std::vector<std::string> Controls() const = 0;
};

// `tools` is the array of docs/protocols.md, or null.
using Opener = std::function<Result<std::unique_ptr<Guest>>(Policy policy, const Json& tools)>;

struct Subject {
  // The policy without all that a check could disturb or be disturbed by: no log, mounts, network,
  // tool rules, variables or downloads, and roomy limits. Each check puts back what it tries.
  Policy Bare() const;

  Policy policy;
  Tier tier = Tier::kWasm;
  Opener open;
};

}  // namespace stockade::selftest

#endif  // STOCKADE_SELFTEST_SUBJECT_H_
