#include "egress/socket_stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <optional>

#include "base/waiting.h"

namespace stockade {
namespace {

constexpr int kReadsInATurn = 4;

// Nothing, if the socket would block. Not a coroutine, so that waiting holds no buffer.
Result<std::optional<std::string>> Receive(int socket) {
  std::array<char, Stream::kMaxRead> buffer;
  const ssize_t size = recv(socket, buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (size >= 0) return std::string(buffer.data(), size);
  if (errno == EAGAIN) return std::nullopt;
  return ErrnoFailure(ErrorCode::kNetwork, "cannot read from the connection");
}

class SocketStream : public Stream {
 public:
  SocketStream(EventLoop& loop, Fd socket)
      : loop_(loop), socket_(std::move(socket)), watch_(loop, socket_.get()) {
    const int on = 1;
    setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(socket_.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  }

  ~SocketStream() override {
    const linger reset{.l_onoff = 1, .l_linger = 0};
    if (!finished_) setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  }

  Task<Result<std::string>> Read() override {
    if (++reads_ > kReadsInATurn) {
      reads_ = 0;
      co_await Yield(loop_);
    }
    while (true) {
      STOCKADE_CO_TRY(std::optional<std::string> bytes, Receive(socket_.get()));
      if (bytes) co_return std::move(*bytes);
      reads_ = 0;
      co_await Readable(watch_);
    }
  }

  Task<Status> Write(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t size =
          send(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (size >= 0) {
        bytes.remove_prefix(size);
      } else if (errno == EAGAIN) {
        co_await Writable(watch_);
      } else {
        co_return ErrnoFailure(ErrorCode::kNetwork, "cannot write to the connection");
      }
    }
    co_return Status();
  }

  Task<Status> Finish() override {
    finished_ = true;
    // It fails only if the peer has gone, which reading tells.
    shutdown(socket_.get(), SHUT_WR);
    co_return Status();
  }

 private:
  EventLoop& loop_;
  Fd socket_;
  Watch watch_;
  int reads_ = 0;
  bool finished_ = false;
};

}  // namespace

std::unique_ptr<Stream> MakeSocketStream(EventLoop& loop, Fd socket) {
  return std::make_unique<SocketStream>(loop, std::move(socket));
}

}  // namespace stockade
