#include "environment/host.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "base/fd.h"
#include "base/text.h"

namespace stockade::environment {
namespace {

constexpr int kPauseMs = 50;

Status AwaitStop(int stop, int milliseconds) {
  pollfd source{.fd = stop, .events = POLLIN};
  if (poll(&source, 1, milliseconds) > 0) return Failure{ErrorCode::kClosed, "it was stopped"};
  return {};
}

bool IsProgram(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         access(path.c_str(), X_OK) == 0;
}

// What pyenv's shim would run, found without the 100 ms that it takes. "system" if it defers to the
// rest of the PATH; empty if we cannot tell.
std::string BehindPyenv(const std::string& root, const std::string& name) {
  const auto read = [](const std::string& path) {
    const Result<std::string> text = Exists(path) ? ReadFile(path, 4096) : std::string();
    return text.ok() ? *text : std::string();
  };
  std::string chosen = Variable("PYENV_VERSION");
  for (std::string folder = RealPath("."); chosen.empty() && folder.size() > 1;) {
    struct stat status{};
    const std::string file = folder + "/.python-version";
    if (stat(file.c_str(), &status) == 0 && S_ISREG(status.st_mode)) chosen = read(file);
    folder = FolderOf(folder);
  }
  if (chosen.empty()) chosen = read(root + "/version");
  if (chosen.empty()) return "system";

  std::ranges::replace(chosen, '\n', ':');
  for (const std::string& line : PartsOf(chosen, ':')) {
    std::string version(Trim(line));
    if (version == "system") return version;
    // A file in the current folder may choose among installed versions, and name no other place.
    if (version.starts_with('.') || version.find('/') != std::string::npos) continue;
    const auto program = [&](const std::string& suffix) {
      return Concat(root, "/versions/", version, suffix, "/bin/", name);
    };
    if (IsProgram(program(""))) return program("");
    for (int patch = 40; patch >= 0; --patch) {  // "3.12" means its latest release.
      if (IsProgram(program(Concat('.', patch)))) return program(Concat('.', patch));
    }
  }
  return {};
}

}  // namespace

Status Context::Check() const { return AwaitStop(stop, 0); }

Status Context::Pause() const { return AwaitStop(stop, kPauseMs); }

void ShowProgress(std::string_view line) {
  if (isatty(STDERR_FILENO) == 0) return;
  (void)WriteAll(STDERR_FILENO, Concat("stockade: ", EscapeForTerminal(line), '\n'));
}

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string FolderOf(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "" : std::string(path.substr(0, slash));
}

std::string NameIn(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

std::string RealPath(const std::string& path) {
  std::array<char, PATH_MAX> real{};
  return realpath(path.c_str(), real.data()) != nullptr ? real.data() : "";
}

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

Strings NamesIn(const std::string& folder) {
  Strings names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::string FindProgram(const std::string& name) {
  const std::string search = Variable("PATH");
  for (const std::string& folder :
       PartsOf(search.empty() ? "/usr/local/bin:/usr/bin:/bin" : search, ':')) {
    std::string path = Concat(folder, '/', name);
    if (!folder.starts_with('/') || !IsProgram(path)) continue;
    const std::string root = FolderOf(folder);
    if (!name.starts_with("python") || NameIn(folder) != "shims" || !Exists(root + "/versions")) {
      return path;
    }
    const std::string behind = BehindPyenv(root, name);
    if (behind != "system") return behind.empty() ? path : behind;
  }
  return {};
}

}  // namespace stockade::environment
