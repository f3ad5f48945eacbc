#include "gate/host_surroundings.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>

#include "base/child_process.h"
#include "base/fd.h"
#include "base/text.h"
#include "base/waiting.h"

namespace stockade {
namespace {

constexpr size_t kMaxText = size_t{4} << 20U;
constexpr Duration kMaxWait = std::chrono::minutes(1);

Task<Result<std::string>> ReadToEnd(EventLoop& loop, int fd) {
  Watch watch(loop, fd);
  std::string text;
  std::array<char, 16384> buffer{};
  while (text.size() <= kMaxText) {
    co_await Readable(watch);
    const ssize_t size = read(fd, buffer.data(), buffer.size());
    if (size == 0) co_return text;
    if (size > 0) text.append(buffer.data(), static_cast<size_t>(size));
    if (size < 0 && errno != EAGAIN && errno != EINTR) break;
  }
  co_return Failure{ErrorCode::kPolicy, "its settings cannot be read"};
}

Task<Result<std::string>> Capture(EventLoop& loop, ChildProcess::Options options) {
  STOCKADE_CO_TRY(auto sockets, MakeSocketPair());
  const std::string program = options.arguments.at(1);
  options.descriptors = {ChildProcess::kNullDevice, sockets.second.get(),
                         ChildProcess::kNullDevice};
  STOCKADE_CO_TRY(ChildProcess child, ChildProcess::Spawn(std::move(options)));
  sockets.second = Fd();
  Result<std::string> text =
      co_await Within(loop, kMaxWait, "asking it", ReadToEnd(loop, sockets.first.get()));
  if (!text.ok()) co_return text;
  const std::string end = child.Reap();
  if (end == ChildProcess::kEndedWell) co_return text;
  co_return Failure{ErrorCode::kPolicy,
                    Concat(program, ' ', end == "exited with code 127" ? "was not found" : end)};
}

}  // namespace

HostSurroundings::HostSurroundings() {
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals != std::string::npos) {
      variables_.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
}

std::optional<std::string> HostSurroundings::Variable(const std::string& name) const {
  const auto found = variables_.find(name);
  return found != variables_.end() ? std::optional(found->second) : std::nullopt;
}

Result<std::string> HostSurroundings::Read(const std::string& path) const {
  Result<std::string> text = ReadFile(path, kMaxText);
  if (text.ok()) return text;
  return Failure{ErrorCode::kPolicy, EscapeForTerminal(text.failure().message)};
}

Result<std::string> HostSurroundings::Ask(const std::vector<std::string>& command) const {
  EventLoop loop;
  return RunToEnd(loop, AskOn(loop, command));
}

Task<Result<std::string>> HostSurroundings::AskOn(EventLoop& loop,
                                                  std::vector<std::string> command) const {
  // In the current folder, a guest may have left settings that a client would follow. `env` looks
  // the program up on the PATH of these variables, and not on our own.
  ChildProcess::Options options{.arguments = std::move(command), .directory = "/"};
  options.arguments.emplace(options.arguments.begin(), "/usr/bin/env");
  for (const auto& [name, value] : variables_)
    options.variables.push_back(Concat(name, '=', value));
  return Capture(loop, std::move(options));
}

}  // namespace stockade
