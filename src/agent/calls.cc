#include "agent/calls.h"

#include <sys/socket.h>

#include <cerrno>
#include <chrono>
#include <utility>

namespace stockade::agent {
namespace {

constexpr size_t kMaxUnread = size_t{4} << 20U;

// The kernel gives no number for a process of another PID namespace.
bool IsInSandbox(const Fd& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid != 0;
}

}  // namespace

void SendTo(Conduit& socket, Message message, Conduit::OnWritten done) {
  std::string front = EncodeFront(message);
  if (message.body.size() <= Channel::kMaxFrame) {
    socket.Write(std::move(front) + message.body, std::move(done));
  } else {
    socket.Write(std::move(front));
    socket.Write(std::move(message.body), std::move(done));
  }
}

Status Calls::Listen() {
  listener_ = Fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const ToolAddress address;
  if (bind(listener_.get(), address.get(), address.size) != 0 ||
      listen(listener_.get(), SOMAXCONN) != 0) {
    return ErrnoFailure(ErrorCode::kInternal, "cannot listen for tool calls");
  }
  watch_.emplace(loop_, listener_.get()).WhenReadable([this] { Accept(); });
  return {};
}

void Calls::Accept() {
  Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!socket.valid() && errno != EAGAIN) {  // Out of descriptors, until a call ends.
    retry_.Set(std::chrono::milliseconds(20), [this] { Accept(); });
    return;
  }
  watch_->WhenReadable([this] { Accept(); });
  if (!IsInSandbox(socket)) return;
  const int key = socket.get();
  clients_[key].socket =
      std::make_shared<Conduit>(loop_, std::move(socket), [this, key](std::string_view bytes) {
        if (!Serve(clients_.at(key), bytes)) clients_.erase(key);
      });
}

bool Calls::Serve(Client& client, std::string_view bytes) {
  if (bytes.empty()) return false;
  while (!bytes.empty()) {
    Result<std::optional<Message>> taken = client.reader.Take(bytes);
    if (!taken.ok()) return false;
    if (!*taken) break;
    Message& message = **taken;
    if (message.kind == MessageKind::kSetup && client.socket->unwritten() == 0) {
      SendTo(*client.socket, settings_.setup.value_or(Message{MessageKind::kSetup, 0, "", "[]"}));
    } else if (message.kind == MessageKind::kCall) {
      Relay(client.socket, std::move(message));
    } else {
      return false;
    }
  }
  return true;
}

void Calls::BeginRun() {
  in_run_ = true;
  saw_denial_ = false;
}

void Calls::EndRun(const Conduit* runner) {
  in_run_ = false;
  uplink_.SetPaused(false);
  for (const auto& [id, waiting] : std::exchange(waiting_, {})) {
    const auto caller = waiting.caller.lock();
    if (!caller || caller.get() == runner) continue;
    SendTo(*caller, {MessageKind::kReply, waiting.id, "error",
                     "the run ended before this call did: wait for it within the run"});
  }
}

void Calls::Relay(const std::shared_ptr<Conduit>& caller, Message call) {
  if (!in_run_ && call.kind == MessageKind::kFetch) {
    SendTo(*caller, {MessageKind::kFetched, call.id,
                     R"({"error": "fetch works only while a run is going on"})"});
    return;
  }
  if (!in_run_) {
    SendTo(*caller, {MessageKind::kReply, call.id, "error",
                     "tools can be called only while a run is going on"});
    return;
  }
  waiting_[++last_id_] = {caller, call.id};
  call.id = last_id_;
  uplink_.Send(call);
  uplink_.Throttle(*caller);
}

void Calls::OnReply(Message reply) {
  const auto entry = waiting_.extract(reply.id);
  const auto caller = entry ? entry.mapped().caller.lock() : nullptr;
  if (!caller) return;
  saw_denial_ = saw_denial_ || reply.head == "denied";
  reply.id = entry.mapped().id;
  // Results that the guest does not read stay with the supervisor, which limits them. A caller that
  // dies drops this callback unused, so its destruction is what resumes.
  std::shared_ptr<Uplink> pause;
  if (caller->unwritten() > kMaxUnread) {
    uplink_.SetPaused(true);
    pause.reset(&uplink_, [](Uplink* uplink) { uplink->SetPaused(false); });
  }
  SendTo(*caller, std::move(reply), [pause](bool /*written*/) {});
}

}  // namespace stockade::agent
