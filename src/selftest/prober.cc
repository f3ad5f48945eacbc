#include "selftest/prober.h"

#include <vector>

#include "base/text.h"

namespace stockade::selftest {
namespace {

constexpr std::string_view kProbes =
#include "probes.inc"
    ;

std::string AsPython(const Json& value) {
  if (value.boolean() == nullptr) return value.Dump();
  return value.IsTrue() ? "True" : "False";
}

}  // namespace

Result<Prober> Prober::Open(const Subject& subject, Policy policy) {
  STOCKADE_TRY(std::unique_ptr<Guest> guest, subject.open(std::move(policy), Json()));
  // This run starts the interpreter, for which a time limit under test may be too short.
  const Program load{.code = std::string(kProbes), .timeout = subject.Bare().limits.timeout.value};
  STOCKADE_TRY(const Outcome loaded, guest->Run(load));
  STOCKADE_CHECK(CheckEndedWell(loaded.report));
  return Prober(std::move(guest));
}

Result<RunReport> Prober::Run(std::string_view probe, const Json::Array& arguments) {
  std::vector<std::string> words;
  words.reserve(arguments.size());
  for (const Json& argument : arguments) words.push_back(AsPython(argument));
  STOCKADE_TRY(Outcome outcome, guest_->Run({.code = Concat(probe, '(', Join(words), ')')}));
  return std::move(outcome.report);
}

Result<Json> Prober::Ask(std::string_view probe, const Json::Array& arguments) {
  STOCKADE_TRY(const RunReport report, Run(probe, arguments));
  STOCKADE_CHECK(CheckEndedWell(report));
  return Json::Parse(report.value.Dump());
}

std::string DescribeEnding(const RunReport& report) {
  if (!report.error) return std::string(NameOf(report.status));
  const std::string error = Concat(report.error->type, ": ", report.error->message);
  return Concat(NameOf(report.status), " (", Abbreviate(error, 200), ')');
}

Status CheckEndedWell(const RunReport& report) {
  if (report.status == RunStatus::kOk) return {};
  return Failure{ErrorCode::kInternal, "a probe ended as " + DescribeEnding(report)};
}

}  // namespace stockade::selftest
