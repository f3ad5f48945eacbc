#include "cli/scan_guest.h"

#include <chrono>
#include <filesystem>
#include <optional>
#include <system_error>
#include <utility>

#include "base/text.h"
#include "cli/scan_files.h"
#include "cli/trial.h"

namespace stockade {

Result<Json> ScanGuest::Scan(const std::string& path, std::string bytes) {
  if (!sandbox_) STOCKADE_CHECK(Open());
  std::error_code ignored;
  const Json inputs = Json::Object{{"path", std::filesystem::absolute(path, ignored).string()},
                                   {"notebook", IsNotebook(path)}};
  STOCKADE_TRY(RunReport report, Run("scan_input(path, notebook)", inputs, std::move(bytes)));
  if (!report.error) return Json::Parse(report.value.Dump());
  sandbox_.reset();
  const std::string problem =
      Concat("stopped the scanner (", report.error->type, ": ", report.error->message, ')');
  return Json(Json::Object{{"problems", Json::Array{problem}}});
}

Status ScanGuest::Open() {
  Policy policy;
  policy.limits.timeout.value = std::chrono::minutes(1);
  policy.limits.memory.value = Mebibytes(1024);
  STOCKADE_TRY(const auto profile, Profile::Make(std::move(policy), Json(), NameOf(Tier::kWasm)));
  STOCKADE_TRY(sandbox_, OpenAndWait(loop_, supervisor_, profile));

  const Json modules = Json::Object{
#include "scan_modules.inc"
  };
  const std::string code = Concat(modules["loader.py"].StringOr(""), "install(modules)\n",
                                  "from stockade_scan.report import scan_input\n");
  STOCKADE_TRY(const RunReport report, Run(code, Json::Object{{"modules", modules}}));
  if (!report.error) return {};
  return Failure{ErrorCode::kInternal, Concat("cannot start the scanner: ", report.error->message)};
}

Result<RunReport> ScanGuest::Run(std::string code, const Json& inputs, std::string stdin_bytes) {
  std::optional<Result<RunReport>> outcome;
  sandbox_->Submit({.code = std::move(code),
                    .inputs = inputs.Dump(),
                    .stdin_bytes = std::move(stdin_bytes),
                    .on_done = [this, &outcome](Result<RunReport> report) {
                      outcome = std::move(report);
                      loop_.Stop();
                    }});
  while (!outcome) loop_.Run();
  return *std::move(outcome);
}

}  // namespace stockade
