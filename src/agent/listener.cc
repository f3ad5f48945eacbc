#include "agent/listener.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <cerrno>
#include <chrono>
#include <utility>

namespace stockade::agent {
namespace {

constexpr int kAcceptsInATurn = 64;

template <typename Address>
Fd BindTo(int family, int type, const Address& address) {
  Fd bound(socket(family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!bound.valid()) return bound;
  const int on = 1;
  if (type == SOCK_STREAM) setsockopt(bound.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  return bind(bound.get(), generic, sizeof address) == 0 ? std::move(bound) : Fd();
}

}  // namespace

Fd Bind(int type, const std::string& address, uint16_t port) {
  sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  if (inet_pton(AF_INET, address.c_str(), &v4.sin_addr) == 1) return BindTo(AF_INET, type, v4);
  if (inet_pton(AF_INET6, address.c_str(), &v6.sin6_addr) == 1) return BindTo(AF_INET6, type, v6);
  errno = EINVAL;
  return {};
}

Listener::Listener(EventLoop& loop, Connections& connections, Fd socket, Destination destination)
    : connections_(connections),
      socket_(std::move(socket)),
      destination_(std::move(destination)),
      watch_(loop, socket_.get()),
      retry_(loop) {
  if (listen(socket_.get(), SOMAXCONN) == 0) watch_.WhenReadable([this] { Serve(); });
}

void Listener::Serve() {
  if (AcceptWaiting()) {
    watch_.WhenReadable([this] { Serve(); });
  } else {
    retry_.Set(std::chrono::milliseconds(10), [this] { Serve(); });
  }
}

bool Listener::AcceptWaiting() {
  for (int turn = 0; turn < kAcceptsInATurn; ++turn) {
    if (connections_.full()) return false;
    Fd accepted(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!accepted.valid()) return errno == EAGAIN;
    const Json head = destination_(accepted);
    if (!head.is_null()) connections_.Add(std::move(accepted), head);
  }
  return true;
}

}  // namespace stockade::agent
