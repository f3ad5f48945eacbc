#include "cli/policy_command.h"

#include <sys/stat.h>
#include <unistd.h>

#include <tuple>

#include "base/fd.h"
#include "base/json.h"
#include "base/text.h"
#include "policy/explain.h"
#include "policy/policy.h"

namespace stockade {
namespace {

Result<Policy> LoadPolicy(const std::string& path) {
  STOCKADE_TRY(const PolicySource source, PolicySource::Load(path));
  return Policy::Parse(source);
}

// Not errors, as the policy may be meant for another machine.
Json::Array FindWarnings(const Policy& policy) {
  Json::Array warnings;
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
  return warnings;
}

int ReportInvalid(const Failure& failure, bool json) {
  if (json) {
    const Json report = Json::Object{{"ok", false}, {"error", failure.message}};
    std::ignore = WriteAll(STDOUT_FILENO, Concat(report.Dump(), '\n'));
  } else {
    std::ignore =
        WriteAll(STDERR_FILENO, Concat("stockade: ", EscapeForTerminal(failure.message), '\n'));
  }
  return 1;
}

}  // namespace

int PolicyCheckCommand(const PolicyCheckOptions& options) {
  const Result<Policy> policy = LoadPolicy(options.path);
  if (!policy.ok()) return ReportInvalid(policy.failure(), options.json);

  const Json::Array warnings = FindWarnings(*policy);
  std::string text;
  if (options.json) {
    const Json report =
        Json::Object{{"ok", true}, {"policy", Summarise(*policy)}, {"warnings", warnings}};
    text = Concat(report.Dump(), '\n');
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
  return WriteAll(STDOUT_FILENO, text).ok() ? 0 : 1;
}

}  // namespace stockade
