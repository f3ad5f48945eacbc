#include "agent/connections.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <optional>
#include <string>
#include <utility>

namespace stockade::agent {
namespace {

// Nothing, if the socket would block. Not a coroutine, so that waiting holds no buffer.
Result<std::optional<std::string>> Receive(const Fd& socket) {
  std::array<char, size_t{128} << 10U> buffer;  // NOLINT(*-member-init): only what is read is used.
  const ssize_t size = recv(socket.get(), buffer.data(), buffer.size(), 0);
  if (size >= 0) return std::string(buffer.data(), static_cast<size_t>(size));
  if (errno == EAGAIN) return std::nullopt;
  return ErrnoFailure(ErrorCode::kNetwork, "cannot read from the guest");
}

// Each direction's task ends only when the whole connection is over.
class Relay {
 public:
  Relay(EventLoop& loop, Fd socket, std::unique_ptr<ByteStream> stream)
      : socket_(std::move(socket)), watch_(loop, socket_.get()), stream_(std::move(stream)) {
    const int on = 1;
    setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  }

  // The guest must not take a broken download for a whole one.
  ~Relay() {
    const linger reset{.l_onoff = 1, .l_linger = 0};
    if (!down_finished_) setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  }

  Task<Status> Up() {
    while (true) {
      STOCKADE_CO_TRY(std::optional<std::string> bytes, Receive(socket_));
      if (bytes && bytes->empty()) break;
      // After a failure it reads on, since the guest may not read its answer until it has written.
      if (bytes) (void)co_await stream_->Write(*bytes);
      bytes.reset();
      co_await Readable(watch_);
    }
    stream_->Finish();
    up_finished_ = true;
    if (!down_finished_) co_await std::suspend_always();
    co_return Status();
  }

  Task<Status> Down() {
    while (true) {
      STOCKADE_CO_TRY(const std::string bytes, co_await stream_->Read());
      if (bytes.empty()) break;
      STOCKADE_CO_CHECK(co_await Send(bytes));
    }
    shutdown(socket_.get(), SHUT_WR);
    down_finished_ = true;
    if (up_finished_) co_return Status();
    co_return co_await stream_->UntilCancelled();
  }

 private:
  Task<Status> Send(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t size = send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (size >= 0) {
        bytes.remove_prefix(static_cast<size_t>(size));
      } else if (errno == EAGAIN) {
        co_await Writable(watch_);
      } else {
        co_return ErrnoFailure(ErrorCode::kNetwork, "cannot write to the guest");
      }
    }
    co_return Status();
  }

  Fd socket_;
  Watch watch_;
  std::unique_ptr<ByteStream> stream_;
  bool up_finished_ = false;
  bool down_finished_ = false;
};

Task<Status> Carry(EventLoop& loop, Fd socket, std::unique_ptr<ByteStream> stream) {
  Relay relay(loop, std::move(socket), std::move(stream));
  co_return co_await First(loop, relay.Up(), relay.Down());
}

}  // namespace

Connections::Connections(EventLoop& loop, Uplink& uplink)
    : loop_(loop), uplink_(uplink), relays_(loop) {
  uplink_.OnConnected([this](uint32_t id, std::unique_ptr<ByteStream> stream) {
    OnConnected(id, std::move(stream));
  });
}

void Connections::Add(Fd socket, const Json& destination) {
  asked_[++last_id_] = std::move(socket);
  uplink_.Send({MessageKind::kConnect, last_id_, destination.Dump()});
}

void Connections::OnConnected(uint32_t id, std::unique_ptr<ByteStream> stream) {
  if (const auto asked = asked_.extract(id)) {
    relays_.Start(Carry(loop_, std::move(asked.mapped()), std::move(stream)));
  }
}

}  // namespace stockade::agent
