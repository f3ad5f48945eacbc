#include "cli/policy_command.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/fd.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/failure_exit.h"
#include "cli/terminal_filter.h"
#include "policy/explain.h"
#include "policy/policy.h"

namespace stockade {
namespace {

constexpr int kInvalidExit = 1;

// Not errors, as the policy may be meant for another machine.
Json::Array FindWarnings(const PolicySource& source, const Policy& policy) {
  Json::Array warnings;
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
  return warnings;
}

}  // namespace

int PolicyCheckCommand(const PolicyCheckOptions& options) {
  const Result<PolicySource> source = PolicySource::Load(options.path);
  const Result<Policy> policy = source.ok() ? Policy::Parse(*source) : source.failure();
  if (!policy.ok()) {
    ReportFailure(policy.failure(), options.json);
    return kInvalidExit;
  }

  const Json::Array warnings = FindWarnings(*source, *policy);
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
  if (WriteAll(STDOUT_FILENO, text).ok()) return 0;
  const Result<int> exit_code = ExitAfterWriteError(errno);
  return exit_code.ok() ? *exit_code : ReportFailure(exit_code.failure(), false);
}

}  // namespace stockade
