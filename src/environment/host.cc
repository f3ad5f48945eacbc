#include "environment/host.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

#include "base/child_process.h"
#include "base/fd.h"
#include "base/text.h"

namespace stockade::environment {
namespace {

constexpr int kPauseMs = 50;
constexpr int kSilenceMs = 60'000;
constexpr size_t kMaxOutput = size_t{16} << 20U;
constexpr size_t kMaxComplaint = 2000;

Failure Stopped() { return {ErrorCode::kClosed, "it was stopped"}; }

Status AwaitStop(int stop, int milliseconds) {
  pollfd source{.fd = stop, .events = POLLIN};
  if (poll(&source, 1, milliseconds) > 0) return Stopped();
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

// The search paths lose their relative entries, which would find code in the current folder.
Strings VariablesFor(const Command& command) {
  Strings variables = command.variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const std::string_view name = variable.substr(0, variable.find('=') + 1);
    const auto replaces = [name](const std::string& ours) { return ours.starts_with(name); };
    if (std::ranges::any_of(command.variables, replaces)) continue;
    if (name != "PATH=" && name != "LD_LIBRARY_PATH=") {
      variables.emplace_back(variable);
      continue;
    }
    std::string folders;
    for (const std::string& folder : PartsOf(variable.substr(name.size()), ':')) {
      if (folder.starts_with('/')) folders += Concat(folders.empty() ? "" : ":", folder);
    }
    if (!folders.empty()) variables.push_back(Concat(name, folders));
  }
  return variables;
}

// Appends what can be read, and marks the end by a descriptor that poll ignores.
void Drain(pollfd& source, std::string& text) {
  if (source.revents == 0) return;
  std::array<char, 16384> buffer{};
  const ssize_t size = TEMP_FAILURE_RETRY(read(source.fd, buffer.data(), buffer.size()));
  if (size > 0) {
    text.append(buffer.data(), static_cast<size_t>(size));
  } else {
    source.fd = -1;
  }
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

Strings PartsOf(std::string_view text, char separator) {
  Strings parts;
  while (!text.empty()) {
    const size_t end = std::min(text.find(separator), text.size());
    if (end > 0) parts.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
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

bool IsInside(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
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

Result<std::string> Run(const Command& command, const Context& context) {
  STOCKADE_TRY(auto output_pair, MakeSocketPair());
  STOCKADE_TRY(auto error_pair, MakeSocketPair());
  STOCKADE_TRY(const auto lifeline, MakeSocketPair());
  Result<ChildProcess> child = ChildProcess::Spawn(
      {.arguments = command.arguments,
       .descriptors = {lifeline.second.get(), output_pair.second.get(), error_pair.second.get()},
       .variables = VariablesFor(command),
       .directory = "/"});
  if (!child.ok()) {
    const bool unfit = errno == ENOENT || errno == ENOEXEC || errno == EACCES;
    return Failure{unfit ? ErrorCode::kInvalid : ErrorCode::kInternal, child.failure().message};
  }
  output_pair.second = Fd();
  error_pair.second = Fd();

  std::string output;
  std::string complaint;
  std::array<pollfd, 3> sources{{{.fd = output_pair.first.get(), .events = POLLIN},
                                 {.fd = error_pair.first.get(), .events = POLLIN},
                                 {.fd = context.stop, .events = POLLIN}}};
  while (sources[0].fd >= 0 || sources[1].fd >= 0) {
    const int ready =
        TEMP_FAILURE_RETRY(poll(sources.data(), sources.size(), command.patient ? -1 : kSilenceMs));
    if (ready <= 0 || output.size() > kMaxOutput) {
      return Failure{ErrorCode::kInternal, Concat(command.arguments[0], " gave no answer")};
    }
    if (sources[2].revents != 0) return Stopped();
    Drain(sources[0], output);
    Drain(sources[1], complaint);
    KeepEnd(complaint, kMaxComplaint);
    for (size_t end = 0; command.on_line && (end = output.find('\n')) != std::string::npos;) {
      command.on_line(std::string_view(output).substr(0, end));
      output.erase(0, end + 1);
    }
  }
  const std::string ending = child->Reap();
  if (ending == "exited with code 0") return output;
  if (Trim(complaint).empty()) complaint = Concat(command.arguments[0], ' ', ending);
  return Failure{ending.starts_with("exited") ? ErrorCode::kInvalid : ErrorCode::kInternal,
                 RepairUtf8(Trim(complaint))};
}

}  // namespace stockade::environment
