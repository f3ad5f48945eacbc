#include "environment/command.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "base/child_process.h"
#include "base/fd.h"
#include "base/text.h"

namespace stockade::environment {
namespace {

constexpr int kSilenceMs = 60'000;
constexpr size_t kMaxOutput = size_t{16} << 20U;
constexpr size_t kMaxComplaint = 2000;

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
    if (sources[2].revents != 0) STOCKADE_CHECK(context.Check());
    Drain(sources[0], output);
    Drain(sources[1], complaint);
    KeepEnd(complaint, kMaxComplaint);
    for (size_t end = 0; command.on_line && (end = output.find('\n')) != std::string::npos;) {
      command.on_line(std::string_view(output).substr(0, end));
      output.erase(0, end + 1);
    }
  }
  const std::string ending = child->Reap();
  if (ending == ChildProcess::kEndedWell) return output;
  if (Trim(complaint).empty()) complaint = Concat(command.arguments[0], ' ', ending);
  return Failure{ending.starts_with("exited") ? ErrorCode::kInvalid : ErrorCode::kInternal,
                 RepairUtf8(Trim(complaint))};
}

}  // namespace stockade::environment
