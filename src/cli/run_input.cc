#include "cli/run_input.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/encoding.h"
#include "base/fd.h"
#include "base/text.h"
#include "sandbox/sandbox.h"

namespace stockade {
namespace {

// Long enough for the other half of `echo 1 | stockade run` to start.
constexpr int kIdleAfterMs = 50;
constexpr int kExplainWaitAfterMs = 3000;

bool ProgramIsOnStdin(const RunOptions& options) {
  return !options.code && options.file.value_or("-") == "-";
}

bool AwaitStdin(int milliseconds) {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  return poll(&input, 1, milliseconds) != 0;
}

bool MayReadStdin(std::string_view code, Language language) {
  if (language == Language::kShell) return true;  // Nearly any command may.
  constexpr std::array<std::string_view, 8> kSigns = {"stdin",  "input(", "fileinput", "readline",
                                                      "open(0", "read(0", "Sync(0",    "File(0"};
  return std::ranges::any_of(
      kSigns, [code](std::string_view sign) { return code.find(sign) != std::string_view::npos; });
}

Result<std::string> ReadStdin(size_t limit) {
  // An inherited pipe may be non-blocking. Others share that flag, so it is put back.
  const int flags = fcntl(STDIN_FILENO, F_GETFL);
  fcntl(STDIN_FILENO, F_SETFL, flags & ~O_NONBLOCK);
  Result<std::string> bytes = ReadAll(STDIN_FILENO, limit, "standard input");
  fcntl(STDIN_FILENO, F_SETFL, flags);
  return bytes;
}

}  // namespace

Result<Language> ChooseLanguage(const RunOptions& options) {
  if (options.language) return ParseLanguage(*options.language);
  const std::string suffix =
      ToLower(std::filesystem::path(options.file.value_or("")).extension().native());
  if (suffix == ".js" || suffix == ".mjs" || suffix == ".cjs") return Language::kJavaScript;
  return suffix == ".sh" || suffix == ".bash" ? Language::kShell : Language::kPython;
}

Result<std::string> ReadProgram(const RunOptions& options) {
  if (options.code && options.file) {
    return Failure{ErrorCode::kInvalid,
                   Concat("give either -c CODE or a file (\"", *options.file, "\"), not both")};
  }
  if (options.code) return *options.code;
  if (!options.file && isatty(STDIN_FILENO) == 1) {
    return Failure{ErrorCode::kInvalid,
                   "nothing to run: give a file, -c CODE, or - to type the program"};
  }
  // UTF-16 may take twice the space. The sandbox applies the exact limit.
  constexpr size_t kLimit = (2 * Sandbox::kMaxCodeSize) + 2;
  const bool piped = ProgramIsOnStdin(options);
  STOCKADE_TRY(const std::string bytes,
               piped ? ReadStdin(kLimit) : ReadFile(*options.file, kLimit));
  Result<std::string> code = DecodeText(bytes);
  if (code.ok()) return code;
  return Failure{ErrorCode::kInvalid,
                 Concat(piped ? "standard input" : *options.file, ": ", code.failure().message)};
}

Result<std::optional<std::string>> ReadGuestInput(const RunOptions& options,
                                                  const RunRequest& request) {
  if (ProgramIsOnStdin(options)) return std::string();
  if (!options.wait_for_stdin) {
    // nohup leaves a descriptor that cannot be read.
    const bool unreadable = (fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) == O_WRONLY;
    if (unreadable || isatty(STDIN_FILENO) == 1) return std::string();
    if (!MayReadStdin(request.code, request.language) && !AwaitStdin(kIdleAfterMs))
      return std::nullopt;
    if (!AwaitStdin(kExplainWaitAfterMs)) {
      (void)WriteAll(STDERR_FILENO,
                     "stockade: waiting for standard input; add </dev/null if there is none\n");
    }
  }
  STOCKADE_TRY(std::string bytes, ReadStdin(Sandbox::kMaxInputSize));
  return bytes;
}

bool HasLateInput() {
  int unread = 0;
  return ioctl(STDIN_FILENO, FIONREAD, &unread) == 0 && unread > 0;
}

}  // namespace stockade
