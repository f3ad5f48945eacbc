#include "selftest/checks.h"

#include <algorithm>
#include <iterator>

namespace stockade::selftest {
namespace {

// A tier refuses a stated limit that it cannot keep, which no check at another value would show.
Result<std::vector<std::string>> OpenWithLimits(const Subject& subject) {
  Policy policy = subject.Bare();
  policy.limits = subject.policy.limits;
  STOCKADE_TRY(const std::unique_ptr<Guest> guest, subject.open(std::move(policy), Json()));
  return guest->Controls();
}

}  // namespace

Findings CheckAll(const Subject& subject, const Canaries& canaries) {
  const Result<std::vector<std::string>> controls = OpenWithLimits(subject);
  if (!controls.ok()) return {{"start", Fail(controls.failure().message)}};

  Findings findings = {{"start", Pass("a sandbox opens with the policy's limits")}};
  if (std::ranges::count(*controls, "emulated") != 0) {
    findings.emplace_back("hypervisor", Skip("the VM is emulated, which is no security boundary"));
  }
  if (!subject.policy.image.empty() || !subject.policy.packages.value.empty()) {
    findings.emplace_back("environment", Skip("the image and packages may need a download, so the "
                                              "host's programs stand in for them"));
  }
  std::ranges::move(CheckWalls(subject, canaries), std::back_inserter(findings));
  std::ranges::move(CheckLimits(subject), std::back_inserter(findings));
  std::ranges::move(CheckTools(subject), std::back_inserter(findings));
  return findings;
}

}  // namespace stockade::selftest
