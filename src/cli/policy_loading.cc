#include "cli/policy_loading.h"

#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

#include "base/text.h"
#include "environment/host.h"

namespace stockade {

Result<PolicySource> LoadPolicySource(const SandboxOptions& options) {
  PolicySource source;
  if (options.policy) {
    STOCKADE_TRY(source, PolicySource::Load(*options.policy));
  }
  source.overrides = options.overrides;
  std::error_code error;  // Without a current folder, only relative paths must fail.
  source.overrides.directory = std::filesystem::current_path(error);
  return source;
}

Result<std::string> LogInStateFolder(std::string_view name) {
  std::filesystem::path state = environment::Variable("XDG_STATE_HOME");
  if (!state.is_absolute())
    state = std::filesystem::path(environment::Variable("HOME")) / ".local/state";
  if (!state.is_absolute()) {
    return Failure{ErrorCode::kAudit, "the audit log has no place: pass --audit, or set HOME"};
  }
  std::error_code ignored;  // The next step says what is wrong.
  std::filesystem::create_directories(state, ignored);
  const std::filesystem::path folder = state / "stockade";
  if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    return ErrnoFailure(ErrorCode::kAudit,
                        Concat("pass --audit, as the log cannot be kept in ", folder.native()));
  }
  return (folder / Concat(name, ".jsonl")).native();
}

}  // namespace stockade
