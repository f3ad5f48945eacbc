#include "serve/operator_listener.h"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <string>
#include <utility>
#include <vector>

#include "base/connection.h"
#include "sandbox/supervisor.h"
#include "serve/operator_socket.h"

namespace stockade {
namespace {

constexpr size_t kMaxRequest = 64;
// One more displaces the oldest. So silent clients hold little, and keep nobody out.
constexpr size_t kMaxClients = 32;
constexpr Duration kPauseAfterFailure = std::chrono::seconds(1);

}  // namespace

struct OperatorListener::Client {
  std::optional<Connection> connection;
  std::string request;
};

OperatorListener::OperatorListener(EventLoop& loop, Supervisor& supervisor, pid_t owner)
    : loop_(loop), supervisor_(supervisor), owner_(owner), later_(loop) {
  later_.Set(Duration::zero(), [this] { Listen(); });
}

OperatorListener::~OperatorListener() = default;

void OperatorListener::Listen() {
  socket_ = ListenForOperators();
  if (!socket_.valid()) return;
  watch_.emplace(loop_, socket_.get());
  Accept();
}

// One for each turn of the loop, so that a crowd of clients leaves the sandboxes theirs.
void OperatorListener::Accept() {
  Fd accepted(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  // Out of descriptors, the socket stays readable, and waiting for that would spin.
  if (!accepted.valid() && errno != EAGAIN) {
    return later_.Set(kPauseAfterFailure, [this] { Accept(); });
  }
  watch_->WhenReadable([this] { Accept(); });
  if (accepted.valid() && PeerOfSameUser(accepted)) Admit(std::move(accepted));
}

void OperatorListener::Admit(Fd socket) {
  if (clients_.size() == kMaxClients) clients_.pop_front();
  Client& client = clients_.emplace_back();
  client.connection.emplace(loop_, std::move(socket),
                            [this, &client](std::string_view bytes) { OnData(client, bytes); });
}

void OperatorListener::OnData(Client& client, std::string_view bytes) {
  std::string& request = client.request;
  const bool answered = request.ends_with('\n');
  if (answered || bytes.empty() || request.size() + bytes.size() > kMaxRequest) return Drop(client);
  request += bytes;
  if (!request.ends_with('\n')) return;
  const std::optional<Json> answer = Answer({request.data(), request.size() - 1});
  if (!answer) return Drop(client);
  client.connection->Write(answer->Dump() + '\n');
}

void OperatorListener::Drop(const Client& client) {
  clients_.remove_if([&client](const Client& other) { return &other == &client; });
}

std::optional<Json> OperatorListener::Answer(std::string_view request) {
  const std::vector<Sandbox*> sandboxes = supervisor_.Sandboxes();
  if (request == kListRequest) {
    Json::Array described;
    described.reserve(sandboxes.size());
    for (Sandbox* sandbox : sandboxes) described.push_back(sandbox->Describe());
    return Json::Object{{"owner", owner_}, {"sandboxes", std::move(described)}};
  }
  if (!request.starts_with(kKillRequest)) return std::nullopt;
  const auto found =
      std::ranges::find(sandboxes, request.substr(kKillRequest.size()), &Sandbox::id);
  if (found != sandboxes.end()) (*found)->Kill();
  return Json::Object{{"killed", found != sandboxes.end()}};
}

}  // namespace stockade
