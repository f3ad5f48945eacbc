#include "cli/scan_command.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <utility>

#include "base/fd.h"
#include "base/text.h"
#include "cli/failure_exit.h"
#include "cli/scan_files.h"
#include "cli/scan_guest.h"
#include "cli/scan_report.h"
#include "cli/scan_sarif.h"
#include "cli/terminal_filter.h"
#include "cli/tiers.h"
#include "environment/host.h"

namespace stockade {
namespace {

constexpr size_t kFilesWorthANote = 200;

Failure CannotWriteSarif(const std::string& path) {
  return ErrnoFailure(ErrorCode::kInvalid, Concat("cannot write SARIF to \"", path, '"'));
}

Result<Fd> CreateSarif(const std::string& path) {
  // `scan --sarif app.py` is a slip that must not cost the file.
  if (HasPythonSuffix(path)) {
    return Failure{ErrorCode::kInvalid, Concat("--sarif names the file to write, and ", path,
                                               " is source code; try --sarif scan.sarif")};
  }
  Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file.valid()) return CannotWriteSarif(path);
  return file;
}

void Record(const std::string& path, const Json& outcome, ScanReport& report) {
  if (const std::string* reason = outcome["skipped"].string()) {
    report.skipped.push_back({path, *reason});
  }
  if (const Json::Array* problems = outcome["problems"].array()) {
    for (const Json& problem : *problems) {
      report.unscanned.push_back({path, std::string(problem.StringOr(""))});
    }
  }
  const Json::Array* findings = outcome["findings"].array();
  if (findings == nullptr) return;
  ++report.scanned;
  for (Json finding : *findings) {
    const size_t rank = RankOfLevel(finding["level"].StringOr(""));
    if (rank == kScanLevels.size()) continue;
    ++report.counts.at(rank);
    finding.Set("path", path);
    report.findings.push_back(std::move(finding));
  }
}

Result<ScanReport> ScanAll(ScanFiles files) {
  EventLoop loop;
  STOCKADE_TRY(const std::unique_ptr<Supervisor> supervisor, MakeSupervisor(loop));
  ScanGuest guest(loop, *supervisor);
  ScanReport report{.skipped = std::move(files.skipped), .unscanned = std::move(files.unscanned)};
  if (files.paths.size() >= kFilesWorthANote) {
    environment::ShowProgress(Concat("Scanning ", files.paths.size(), " files"));
  }
  for (const std::string& path : files.paths) {
    Result<std::string> bytes = ReadScanFile(path);
    if (!bytes.ok()) {
      report.unscanned.push_back({path, bytes.failure().message});
      continue;
    }
    STOCKADE_TRY(const Json outcome, guest.Scan(path, *std::move(bytes)));
    Record(path, outcome, report);
  }
  // Within a level, those that were traced to a model come first.
  std::ranges::stable_sort(report.findings, {}, [](const Json& finding) {
    return std::pair(RankOfLevel(finding["level"].StringOr("")), finding["source"].is_null());
  });
  std::ranges::stable_sort(report.skipped, {}, &PathNote::path);
  std::ranges::stable_sort(report.unscanned, {}, &PathNote::path);
  return report;
}

int ExitCodeOf(const ScanReport& report, std::string_view fail_on) {
  if (fail_on == "never") return 0;
  for (size_t rank = 0; rank <= RankOfLevel(fail_on); ++rank) {
    if (report.counts.at(rank) > 0) return 1;
  }
  return report.unscanned.empty() ? 0 : 2;
}

}  // namespace

Result<int> ScanCommand(const ScanOptions& options, std::string_view version) {
  const std::string fail_on = ToLower(options.fail_on.value_or("high"));
  if (fail_on != "never" && RankOfLevel(fail_on) == kScanLevels.size()) {
    return Failure{ErrorCode::kInvalid,
                   Concat("--fail-on takes high, medium, low or never, not \"", fail_on, '"')};
  }
  const std::string root = options.path.value_or(".");
  STOCKADE_TRY(ScanFiles files, FindScanFiles(root, options.excluded));
  // In CI this is a wrong path or a missing checkout, which must not pass as clean.
  if (files.paths.empty() && files.unscanned.empty()) {
    std::string message = Concat('"', root, "\" has no Python files or notebooks");
    if (!files.skipped.empty()) {
      const PathNote& first = files.skipped.front();
      message += Concat(", but for what is skipped, such as ", first.path, " (", first.reason, ')');
    }
    return Failure{ErrorCode::kInvalid, message};
  }
  Fd sarif;  // A wrong path is reported before the wait, not after it.
  if (options.sarif) {
    STOCKADE_TRY(sarif, CreateSarif(*options.sarif));
  }

  STOCKADE_TRY(ScanReport report, ScanAll(std::move(files)));
  if (!options.all && fail_on != "low") {
    std::erase_if(report.findings,
                  [](const Json& finding) { return finding["level"].StringOr("") == "low"; });
  }
  if (sarif.valid() &&
      !WriteAll(sarif.get(), EscapeJson(ScanSarif(report, version).Dump()) + '\n').ok()) {
    return CannotWriteSarif(*options.sarif);
  }
  const int code = ExitCodeOf(report, fail_on);
  const std::string text =
      options.json ? EscapeJson(ScanJson(report, code == 0).Dump()) + '\n' : ScanText(report);
  if (!WriteAll(STDOUT_FILENO, text).ok()) return ExitAfterWriteError(errno);
  return code;
}

}  // namespace stockade
