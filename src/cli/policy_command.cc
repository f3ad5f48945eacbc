#include "cli/policy_command.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/fd.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/failure_exit.h"
#include "cli/lenient_surroundings.h"
#include "cli/terminal_filter.h"
#include "gate/audit_reader.h"
#include "gate/suggester.h"
#include "policy/explain.h"
#include "policy/network_surprises.h"
#include "policy/policy.h"
#include "policy/write_toml.h"

namespace stockade {
namespace {

constexpr int kInvalidExit = 1;

void AddWarnings(const PolicySource& source, const Policy& policy, Json::Array& warnings) {
  if (Trim(source.data).empty())
    warnings.emplace_back("the file is empty, so all is at its default");
  const auto require = [&warnings](const std::string& path, std::string_view what) {
    struct stat found{};
    if (stat(path.c_str(), &found) == 0) return;
    warnings.emplace_back(ErrnoFailure(ErrorCode::kPolicy, Concat(what, path)).message);
  };
  for (const Mount& mount : policy.mounts) require(mount.host, "the mount of ");
  if (!policy.audit_path.empty()) {
    require(policy.audit_path.substr(0, policy.audit_path.rfind('/') + 1),
            "the audit log's folder ");
  }
  for (const auto& [name, value] : policy.variables) {
    // POSIX rules, such as "CET-1", have a digit.
    if (name == "TZ" && value.find_first_of("0123456789:") == std::string::npos) {
      require("/usr/share/zoneinfo/" + value, "TZ may be mistyped: ");
    }
  }
  if (policy.network == nullptr) return;
  for (const std::string& path : policy.network->authority_files) {
    require(path, "the certificate authority ");
  }
  for (const std::string& surprise : FindSurprises(*policy.network)) {
    warnings.emplace_back(surprise);
  }
  if (!policy.network->databases.empty() && policy.tiers.value == std::vector{Tier::kWasm}) {
    warnings.emplace_back("the wasm tier cannot reach databases: add a Linux tier to tiers");
  }
}

std::string AsToml(const Suggestion& suggestion) {
  std::string text =
      suggestion.denials == 0
          ? "# The log has no denials.\n"
          : Concat("# From ", suggestion.denials, suggestion.denials == 1 ? " denial" : " denials",
                   ". Guest code chose what it asked for: merge only what you want.\n");
  for (const std::string& line : suggestion.internal) text += Concat("# INTERNAL: ", line, ".\n");
  if (!suggestion.internal.empty()) {
    text += "# No internal host is added to network.allow. Add one yourself if you trust it.\n";
  }
  for (const std::string& line : suggestion.notes) text += Concat("# ", line, ".\n");
  return text + WriteToml(suggestion.policy);
}

int Print(std::string_view text, int exit_code) {
  if (WriteAll(STDOUT_FILENO, text).ok()) return exit_code;
  const Result<int> instead = ExitAfterWriteError(errno);
  return instead.ok() ? *instead : ReportFailure(instead.failure(), false);
}

}  // namespace

int PolicyCheckCommand(const PolicyCheckOptions& options) {
  Json::Array warnings;
  const Result<PolicySource> source = PolicySource::Load(options.path);
  const Result<Policy> policy =
      source.ok() ? Policy::Parse(*source, LenientSurroundings(warnings)) : source.failure();
  if (!policy.ok()) {
    ReportFailure(policy.failure(), options.json);
    return kInvalidExit;
  }

  AddWarnings(*source, *policy, warnings);
  std::string text;
  if (options.json) {
    const Json report =
        Json::Object{{"ok", true}, {"policy", Summarise(*policy)}, {"warnings", warnings}};
    text = Concat(EscapeJson(report.Dump()), '\n');
  } else {
    text = Concat("The policy is valid.",
                  policy->tools.value.empty()
                      ? ""
                      : " Names of tools and arguments are checked when a sandbox is made.",
                  "\n\n", Explain(*policy));
    for (const Json& warning : warnings) {
      text += Concat("Warning: ", EscapeForTerminal(warning.StringOr("")), '\n');
    }
  }
  return Print(text, 0);
}

int PolicySuggestCommand(const PolicySuggestOptions& options) {
  Suggester suggester;
  const Result<AuditReport> report =
      ReadAuditLog(options.path, std::nullopt, [&suggester](const AuditLine& line) {
        if (line.record != nullptr) suggester.Add(*line.record);
      });
  if (!report.ok()) return ReportFailure(report.failure(), options.json);
  if (report->broken) {
    ReportFailure(
        {ErrorCode::kAudit, Concat("nothing is proposed from a log that is broken at line ",
                                   report->broken->line, ": ", report->broken->reason)},
        options.json);
    return kInvalidExit;
  }

  const Suggestion suggestion = suggester.Finish();
  if (!options.json) return Print(AsToml(suggestion), 0);
  const auto& [denials, policy, internal, notes] = suggestion;
  const Json json = Json::Object{{"ok", true},
                                 {"denials", denials},
                                 {"policy", policy},
                                 {"internal", Json::Array(internal.begin(), internal.end())},
                                 {"notes", Json::Array(notes.begin(), notes.end())}};
  return Print(Concat(EscapeJson(json.Dump()), '\n'), 0);
}

}  // namespace stockade
