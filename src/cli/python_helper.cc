#include "cli/python_helper.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include "base/text.h"

namespace stockade {
namespace {

constexpr std::string_view kRemedy = "; set STOCKADE_PYTHON to a Python that can import stockade";

std::string Python() {
  const char* chosen = std::getenv("STOCKADE_PYTHON");
  return chosen != nullptr && *chosen != '\0' ? chosen : "python3";
}

}  // namespace

Result<std::unique_ptr<PythonHelper>> PythonHelper::Start(Plan plan) {
  STOCKADE_TRY(auto sockets, MakeSocketPair());
  STOCKADE_TRY(auto lifeline, MakeSocketPair());
  // -P keeps the current folder, which a guest may be able to write, off the import path. What
  // it prints goes to stderr, since stdout is the guest's.
  Result<ChildProcess> process =
      ChildProcess::Spawn({.arguments = {Python(), "-P", "-u", "-m", plan.module},
                           .descriptors = {ChildProcess::kNullDevice, STDERR_FILENO, STDERR_FILENO,
                                           sockets.second.get(), lifeline.second.get()},
                           .inherit_environment = true});
  if (!process.ok()) {
    return Failure{ErrorCode::kInvalid, Concat(process.failure().message, kRemedy)};
  }
  sockets.second = {};
  lifeline.second = {};

  // If this fails, reading says how the process has ended.
  (void)SendAll(sockets.first.get(), EncodePacket(Json::Object(), plan.settings.Dump()));
  auto helper = std::make_unique<PythonHelper>(std::move(plan), *std::move(process),
                                               std::move(sockets.first), std::move(lifeline.first));
  STOCKADE_TRY(helper->greeting_, helper->ReadFirstPacket());
  if (helper->greeting_.head["op"].StringOr("") == "ready") return helper;
  return Failure{ErrorCode::kInvalid, helper->greeting_.body};
}

PythonHelper::PythonHelper(Plan plan, ChildProcess process, Fd socket, Fd lifeline)
    : plan_(std::move(plan)),
      process_(std::move(process)),
      socket_(std::move(socket)),
      lifeline_(std::move(lifeline)) {}

PythonHelper::~PythonHelper() { End(); }

void PythonHelper::Listen(EventLoop& loop, Listener listener) {
  listener_ = std::move(listener);
  connection_.emplace(loop, std::move(socket_), [this](std::string_view bytes) { OnData(bytes); });
}

void PythonHelper::Send(const Json& head, std::string_view body) {
  if (connection_) connection_->Write(EncodePacket(head, body));
}

Result<Packet> PythonHelper::ReadFirstPacket() {
  std::array<char, 65536> buffer{};
  for (;;) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(socket_.get(), buffer.data(), buffer.size()));
    if (count <= 0) {
      return Failure{ErrorCode::kInvalid, Concat(Python(), ", which ", plan_.job, ", ", End(),
                                                 " before it was ready", kRemedy)};
    }
    STOCKADE_TRY(auto packets, reader_.Receive({buffer.data(), static_cast<size_t>(count)}));
    if (!packets.empty()) return std::move(packets.front());
  }
}

void PythonHelper::OnData(std::string_view bytes) {
  auto packets = reader_.Receive(bytes);
  if (bytes.empty() || !packets.ok()) {
    listener_.on_lost({ErrorCode::kInternal, Concat("the process that ", plan_.job, ' ', End())});
    return;
  }
  for (Packet& packet : *packets) listener_.on_packet(std::move(packet));
}

std::string PythonHelper::End() {
  connection_.reset();
  socket_ = {};
  pollfd exited{.fd = lifeline_.get(), .events = POLLIN};
  poll(&exited, 1, static_cast<int>(plan_.grace.count()));
  process_.Kill();
  return process_.Reap();
}

}  // namespace stockade
