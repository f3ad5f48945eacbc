#include "cli/tool_host.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include "base/text.h"

namespace stockade {
namespace {

constexpr int kExitGraceMs = 500;
constexpr std::string_view kRemedy = "; set STOCKADE_PYTHON to a Python that can import stockade";

std::string Python() {
  const char* chosen = std::getenv("STOCKADE_PYTHON");
  return chosen != nullptr && *chosen != '\0' ? chosen : "python3";
}

}  // namespace

Result<std::unique_ptr<ToolHost>> ToolHost::Start(const std::string& path) {
  if (access(path.c_str(), R_OK) != 0) {
    return ErrnoFailure(ErrorCode::kInvalid, Concat("cannot open ", path));
  }
  STOCKADE_TRY(auto sockets, MakeSocketPair());
  STOCKADE_TRY(auto lifeline, MakeSocketPair());
  // -P keeps the current folder, which a guest may be able to write, off the import path. What
  // tools print goes to stderr, since stdout is the guest's.
  Result<ChildProcess> process =
      ChildProcess::Spawn({.arguments = {Python(), "-P", "-u", "-m", "stockade._tool_host", path},
                           .descriptors = {ChildProcess::kNullDevice, STDERR_FILENO, STDERR_FILENO,
                                           sockets.second.get(), lifeline.second.get()},
                           .inherit_environment = true});
  if (!process.ok()) {
    return Failure{ErrorCode::kInvalid, Concat(process.failure().message, kRemedy)};
  }
  sockets.second = {};
  lifeline.second = {};

  auto host = std::make_unique<ToolHost>(*std::move(process), std::move(sockets.first),
                                         std::move(lifeline.first));
  STOCKADE_TRY(Packet first, host->ReadFirstPacket());
  if (first.head["op"].StringOr("") != "tools") {
    return Failure{ErrorCode::kInvalid, std::move(first.body)};
  }
  STOCKADE_TRY(host->tools_, Json::Parse(first.body));
  return host;
}

ToolHost::ToolHost(ChildProcess process, Fd socket, Fd lifeline)
    : process_(std::move(process)), socket_(std::move(socket)), lifeline_(std::move(lifeline)) {}

ToolHost::~ToolHost() { End(); }

void ToolHost::Listen(EventLoop& loop, Listener listener) {
  listener_ = std::move(listener);
  connection_.emplace(loop, std::move(socket_), [this](std::string_view bytes) { OnData(bytes); });
}

void ToolHost::Call(int64_t sandbox, const ToolRequest& request) {
  if (!connection_) return;
  const Json head = Json::Object{{"op", "call"},
                                 {"sandbox", sandbox},
                                 {"run", request.run_tag},
                                 {"call", request.call},
                                 {"tool", request.tool}};
  connection_->Write(EncodePacket(head, request.arguments));
}

Result<Packet> ToolHost::ReadFirstPacket() {
  std::array<char, 65536> buffer{};
  for (;;) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(socket_.get(), buffer.data(), buffer.size()));
    if (count <= 0) {
      return Failure{ErrorCode::kInvalid,
                     Concat(Python(), ' ', End(), " before it had loaded the tools", kRemedy)};
    }
    STOCKADE_TRY(auto packets, reader_.Receive({buffer.data(), static_cast<size_t>(count)}));
    if (!packets.empty()) return std::move(packets.front());
  }
}

void ToolHost::OnData(std::string_view bytes) {
  auto packets = reader_.Receive(bytes);
  if (bytes.empty() || !packets.ok()) {
    listener_.on_lost({ErrorCode::kInternal, Concat("the process that runs the tools ", End())});
    return;
  }
  for (auto& [head, body] : *packets) {
    if (head["op"].StringOr("") != "return") continue;
    listener_.on_return(head["sandbox"].IntegerOr(0), head["call"].IntegerOr(0),
                        head["ok"].IsTrue(), std::move(body));
  }
}

std::string ToolHost::End() {
  connection_.reset();
  socket_ = {};
  pollfd exited{.fd = lifeline_.get(), .events = POLLIN};
  poll(&exited, 1, kExitGraceMs);
  process_.Kill();
  return process_.Reap();
}

}  // namespace stockade
