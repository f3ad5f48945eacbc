#include "cli/trial.h"

#include <utility>

namespace stockade {
namespace {

// Starts some work, and runs the loop until that gives its outcome.
template <typename Outcome>
Outcome Await(EventLoop& loop, const auto& start) {
  Outcome outcome = Failure{ErrorCode::kInternal, "the sandbox gave no answer"};
  STOCKADE_CHECK(start([&](Outcome given) {
    outcome = std::move(given);
    loop.Stop();
  }));
  loop.Run();
  return outcome;
}

}  // namespace

Result<std::unique_ptr<Sandbox>> OpenAndWait(EventLoop& loop, Supervisor& supervisor,
                                             const std::shared_ptr<const Profile>& profile,
                                             const Owner& owner) {
  std::unique_ptr<Sandbox> sandbox;
  STOCKADE_CHECK(Await<Status>(loop, [&](auto done) -> Status {
    STOCKADE_TRY(sandbox, supervisor.Open(profile, owner, done));
    return {};
  }));
  return sandbox;
}

Result<RunReport> RunAndWait(EventLoop& loop, Sandbox& sandbox, Language language,
                             std::string_view code) {
  const auto submit = [&](auto done) -> Status {
    sandbox.Submit({.language = language, .code = std::string(code), .on_done = done});
    return {};
  };
  STOCKADE_TRY(RunReport report, Await<Result<RunReport>>(loop, submit));
  if (report.error) return Failure{ErrorCode::kInternal, report.error->message};
  return report;
}

// The first record of a sandbox is `sandbox.open`.
std::vector<std::string> ControlsOf(const Sandbox& sandbox) {
  std::vector<std::string> names;
  const Result<Json> events = Json::Parse(sandbox.LatestEvents());
  if (!events.ok() || events->array() == nullptr || events->array()->empty()) return names;
  if (const Json::Array* controls = events->array()->front()["controls"].array()) {
    for (const Json& control : *controls) names.emplace_back(control.StringOr(""));
  }
  return names;
}

}  // namespace stockade
